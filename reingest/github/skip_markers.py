"""What in a commit's message keeps GitHub from starting any workflow."""

import re

_MARKER = re.compile(
    r"(?im)\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true\b"
)


def skip_markers(message: str) -> list[str]:
    return _MARKER.findall(message)
