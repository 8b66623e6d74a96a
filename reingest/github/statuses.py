"""Commit statuses that reingest sets."""

from dataclasses import asdict, dataclass

from reingest.http.transport import Transport
from reingest.text import one_line, shortened

LONGEST_DESCRIPTION = 137  # with three dots, the 140 characters that GitHub takes


@dataclass(frozen=True)
class Status:
    context: str
    state: str
    description: str
    target_url: str


class Statuses:
    def __init__(self, transport: Transport, repo: str) -> None:
        self._http = transport
        self._path = f"/repos/{repo}"

    def keep(self, sha: str, status: Status) -> None:
        """Sets the status, unless the commit has it already. A commit takes only 1,000."""
        # GitHub refuses a character of four bytes, such as an emoji.
        text = "".join(c for c in one_line(status.description) if c <= "\uffff")
        fields = asdict(status) | {"description": shortened(text, LONGEST_DESCRIPTION)}

        def is_set() -> bool | None:
            listed = self._http.pages(f"{self._path}/commits/{sha}/status", key="statuses")
            return any(fields.items() <= each.items() for each in listed) or None

        def write() -> None:
            self._http.write("POST", f"{self._path}/statuses/{sha}", fields)
            is_set()  # keeps the new ETag, so that the next look takes no quota

        self._http.pace.write_once(is_set, write)
