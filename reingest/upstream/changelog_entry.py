"""The typed model of a changelog entry. Other packages read its fields only through it."""

from collections.abc import Mapping
from typing import Any

FIXED = "fixed-seq-len"
AGENTIC = "agentic-coding"
VIDEO = "video-generation"
SCENARIOS = (FIXED, AGENTIC)  # those with points, and the default of an entry
KNOWN_SCENARIOS = (*SCENARIOS, VIDEO)

# The sweep also takes the first two as labels.
EVAL_OPTIONS = ("evals-only", "all-evals", "eval-min-prefill-ep")
_FLAGS = ("evals-only", "all-evals", "append-only", "retired")
_FLAGS_WITHOUT_EVALS = ("append-only", "no-evals", "retired")
ORIGINAL_FIELDS = frozenset(
    {"config-keys", "description", "pr-link", "scenario-type", *EVAL_OPTIONS}
)
_KNOWN_FIELDS = ORIGINAL_FIELDS | {*_FLAGS_WITHOUT_EVALS}


class ChangelogEntry:
    """An entry's fields, known or not. Upstream accepts `_` in place of `-` in their names."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    @property
    def fields(self) -> Mapping[str, Any]:
        return self._fields

    @property
    def keys(self) -> list[str]:
        """The config keys, which may contain `*`."""
        return list(self._get_field("config-keys"))

    @property
    def description(self) -> list[str] | None:
        """The description's lines, or `None` if it is not the list that upstream requires."""
        lines = self._get_field("description")
        return lines if is_list_of_text(lines) else None

    @property
    def pr_link(self) -> str | None:
        link = self._get_field("pr-link")
        return link if isinstance(link, str) else None

    @property
    def scenarios(self) -> tuple[str, ...]:
        return tuple(self._get_field("scenario-type") or SCENARIOS)

    @property
    def is_append_only(self) -> bool:
        return bool(self._get_field("append-only"))

    @property
    def is_evals_only(self) -> bool:
        return bool(self._get_field("evals-only"))

    @property
    def is_all_evals(self) -> bool:
        return bool(self._get_field("all-evals"))

    @property
    def is_retired(self) -> bool:
        return bool(self._get_field("retired"))

    @property
    def plans_benchmarks(self) -> bool:
        """Whether it plans throughput or video jobs for its keys."""
        return not (self.is_evals_only or self.is_all_evals or self.is_retired)

    @property
    def eval_options(self) -> list[str]:
        """The names of the fields that select evals, of those that are set."""
        return [name for name in EVAL_OPTIONS if self._get_field(name)]

    @property
    def flags_without_evals(self) -> list[str]:
        """The names of the flags that rule out evals, of those that are set."""
        return [name for name in _FLAGS_WITHOUT_EVALS if self._get_field(name)]

    @property
    def unknown_fields(self) -> list[str]:
        return sorted({str(name).replace("_", "-") for name in self.fields} - _KNOWN_FIELDS)

    @property
    def non_boolean_flags(self) -> list[str]:
        return [name for name in _FLAGS if not isinstance(self.fields.get(name, False), bool)]

    @property
    def content(self) -> dict[str, Any]:
        """The fields that a recovery's copy has in common with the original."""
        return {name: v for name, v in self.fields.items() if name not in ("pr-link", "pr_link")}

    def with_keys(self, keys: list[str]) -> "ChangelogEntry":
        return ChangelogEntry({**self.fields, "config-keys": keys})

    def with_link(self, link: str) -> "ChangelogEntry":
        """Return a copy that links to `link`, with `config-keys` as its first field."""
        return ChangelogEntry({"config-keys": self.keys} | self.content | {"pr-link": link})

    def _get_field(self, name: str) -> Any:
        return self.fields.get(name) or self.fields.get(name.replace("-", "_"))


def is_list_of_text(value: Any) -> bool:
    return type(value) is list and bool(value) and all(type(item) is str for item in value)
