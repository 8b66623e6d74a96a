"""Waiting: polls, deadlines and back-off."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from reingest.clock import Clock
from reingest.errors import UnknownOutcome

T = TypeVar("T")
W = TypeVar("W")

WRITE_TRIES = 6
# GitHub cuts a request off after ten seconds, so by then a write has landed or never will.
SECONDS_TO_SETTLE = 10


@dataclass(frozen=True)
class Pace:
    clock: Clock
    poll_seconds: float = 10
    patience: float = 1

    def now(self) -> datetime:
        return self.clock.now()

    def has_passed(self, span: timedelta, *, since: datetime) -> bool:
        # GitHub's timestamps are cut to whole seconds.
        return self.now() - since > span * self.patience + timedelta(seconds=1)

    def polls(self, deadline: timedelta, *, at_once: bool = True) -> Iterator[None]:
        """Yields at least once, and again after each pause until the deadline."""
        end = self.now() + deadline * self.patience
        if not at_once:
            self.clock.sleep(self.poll_seconds)
        yield
        while self.now() < end:
            self.clock.sleep(self.poll_seconds)
            yield

    def pause(self, seconds: float) -> None:
        self.clock.sleep(seconds * self.patience)

    def back_off(self, failures: int) -> None:
        self.pause(min(0.5 * 2**failures, 30))

    def write_once(
        self, look: Callable[[], T | None], write: Callable[[], W], *, just_looked: bool = False
    ) -> T | W:
        """Write unless `look` finds the effect, and look again whenever the reply is lost."""
        tries = 0
        while (effect := None if just_looked and not tries else look()) is None:
            tries += 1
            try:
                return write()
            except UnknownOutcome:
                if tries == WRITE_TRIES:
                    raise
                self.pause(SECONDS_TO_SETTLE)
        return effect
