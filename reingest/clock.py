"""Time, injected so that tests never wait."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Protocol

SKEW_IGNORED = timedelta(seconds=10)  # the header has whole seconds, and takes time to arrive


class Clock(Protocol):
    def now(self) -> datetime: ...

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class ServerClock:
    """A clock that is set by GitHub's first reply, since ages are measured from GitHub's times."""

    def __init__(self, local: Clock) -> None:
        self._local = local
        self._skew: timedelta | None = None

    def now(self) -> datetime:
        return self._local.now() + (self._skew or timedelta())

    def sleep(self, seconds: float) -> None:
        self._local.sleep(seconds)

    def set_by(self, date_header: str) -> None:
        if self._skew is None:
            with suppress(ValueError, TypeError):
                skew = parsedate_to_datetime(date_header) - self._local.now()
                self._skew = skew if abs(skew) > SKEW_IGNORED else timedelta()
