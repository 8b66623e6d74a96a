"""A snapshot's run name, which is all that reingest remembers of it.

GitHub does not give a run's inputs back, so the name says what was asked for. Names outlive
releases: their form must stay readable.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from reingest.upstream.matrix.configs import MasterConfigs

_NAME = re.compile(
    r"\bOverview (snapshot|smoke test) (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC "
    r"\(([0-9a-f]{12})/([0-9a-f]+)\)$",
    re.ASCII,
)


@dataclass(frozen=True)
class Label:
    planned_at: datetime
    commit: str
    selection: int
    """One bit for each of the commit's keys, in sorted order. A list of them could be cut short."""
    smoke: bool

    @classmethod
    def of(
        cls, now: datetime, sha: str, configs: MasterConfigs, keys: Collection[str], *, smoke: bool
    ) -> "Label":
        selection = sum(1 << bit for bit, key in enumerate(sorted(configs.keys())) if key in keys)
        return cls(now.astimezone(UTC).replace(microsecond=0), sha[:12], selection, smoke)

    @classmethod
    def in_title(cls, title: str) -> "Label | None":
        found = _NAME.search(title)
        if found is None:
            return None
        try:
            planned_at = datetime.fromisoformat(found[2]).replace(tzinfo=UTC)
        except ValueError:
            return None
        return cls(planned_at, found[3], int(found[4], 16), smoke=found[1] != "snapshot")

    def keys(self, configs: MasterConfigs) -> list[str]:
        """Returns the selected keys. `configs` must be those of the label's commit."""
        return [key for bit, key in enumerate(sorted(configs.keys())) if self.selection >> bit & 1]

    def __str__(self) -> str:
        kind = "smoke test" if self.smoke else "snapshot"
        when = f"{self.planned_at:%Y-%m-%d %H:%M:%S} UTC"
        return f"Overview {kind} {when} ({self.commit}/{self.selection:x})"
