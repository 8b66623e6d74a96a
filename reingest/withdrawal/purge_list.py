"""Adding a run to the app's purge list."""

import re
from datetime import date

from reingest.text import one_line

# One run a line. In any other shape, a new line might not be part of the list.
_LIST = re.compile(
    rb"(?m)^export const PURGED_RUNS\b[^=\n]*= new Set(?:<number>)?\(\[\n"
    rb"(?: *+(?:\d++,)? *+(?://[^\n]*+)?\n)*+(?=\]\);$)"
)


def purge_line(run: int, day: date, reason: str) -> str:
    return f"{run}, // {day} | Reason: {one_line(reason)}"


def with_line(overrides: bytes, line: str) -> bytes | None:
    """Returns the file with the line at the list's end, or None if its shape is unknown."""
    lists = list(_LIST.finditer(overrides))
    if len(lists) != 1:
        return None
    end = lists[0].end()
    return overrides[:end] + f"  {line}\n".encode() + overrides[end:]
