"""Words for someone who started a run from Prefect's form, which has fields and no options."""

import re

from prefect.context import FlowRunContext
from prefect.runtime import flow_run

from reingest.settings import Settings
from reingest.text import one_line, shortened

_COMMAND_OR_OPTION = re.compile(r"`[^`]*`|(?<![\w-])--([a-z][a-z-]*)")
LONGEST_VALUE = 40


def in_field_names(text: str) -> str:
    """Replaces each option, such as --config-keys, with its field. A quoted command stays whole."""

    def field(found: re.Match[str]) -> str:
        name = (found[1] or "").replace("-", "_")
        if name in _fields():
            return name
        return f"the setting {name}" if name in Settings.model_fields else found[0]

    return _COMMAND_OR_OPTION.sub(field, text)


def run_name() -> str:
    """Names a run for its flow and for what was filled in, such as `snapshot dry run`."""
    words = [flow_run.flow_name]
    for name, schema in _fields().items():
        value = flow_run.parameters.get(name)
        if value and value != schema.get("default") and isinstance(value, str | bool):
            label = name.replace("_", " ") if "default" in schema else ""
            tail = "/".join(str(value).rstrip("/").split("/")[-2:])  # a URL's start says little
            words += [label, "" if value is True else shortened(tail, LONGEST_VALUE)]
    return one_line(" ".join(words))


def _fields() -> dict[str, dict[str, object]]:
    context = FlowRunContext.get()
    return context.flow.parameters.properties if context and context.flow else {}
