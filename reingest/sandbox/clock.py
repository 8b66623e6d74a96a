"""A clock for tests."""

from datetime import UTC, datetime, timedelta
from threading import Lock

# A fixed start makes commit ids repeat from run to run.
START = datetime(2026, 12, 1, 12, tzinfo=UTC)


class VirtualClock:
    """Sleeping moves the time at once."""

    def __init__(self, start: datetime = START) -> None:
        self._now = start
        self._lock = Lock()

    def now(self) -> datetime:
        return self._now

    def sleep(self, seconds: float) -> None:
        with self._lock:
            self._now += timedelta(seconds=max(seconds, 0))
