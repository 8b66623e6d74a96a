"""The syntax of a GitHub Actions workflow."""

from typing import Any


def find_trigger(workflow: Any, event_name: str) -> dict[str, Any] | None:
    """Return the options under `on.<event_name>`, or `None` if the event is not a trigger."""
    # YAML 1.1 parses an unquoted `on` as true.
    triggers = workflow.get(True, workflow.get("on")) if isinstance(workflow, dict) else None
    if not isinstance(triggers, dict):
        return (
            {} if event_name in (triggers if isinstance(triggers, list) else [triggers]) else None
        )
    if event_name not in triggers:
        return None
    options = triggers[event_name]
    return options if isinstance(options, dict) else {}
