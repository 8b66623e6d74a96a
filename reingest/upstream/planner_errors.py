"""Classifies the error with which upstream's planner failed."""

import re

_PYTHON_EXCEPTION = re.compile(r"[\w.]*Error: ")
_CHANGELOG_ERROR = re.compile(
    r"^yaml\.|^ValidationError|for ChangelogEntry|Deletions are not allowed|No additions found"
    "|No valid YAML entries|git diff of|not found in master configs|No config keys matched"
    "|append-only|retired"
)


def is_config_error(error_line: str) -> bool:
    """Whether `error_line` is about configs or recipes, not the changelog or the runner's setup."""
    return bool(_PYTHON_EXCEPTION.match(error_line)) and not _CHANGELOG_ERROR.search(error_line)
