"""What upstream will do and when. Nothing runs by itself: each request first catches up."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import count

from reingest.clock import Clock

PREHISTORY = timedelta(days=3650)


class Timeline:
    """Starts in the past, where a story moves it freely, and follows the clock once it is live."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.opened_at = clock.now()
        self.now = self.opened_at - PREHISTORY
        self._live = False
        self._pace = 1.0
        self._order = count()
        self._due: list[tuple[datetime, int, Callable[[], object]]] = []

    def later(self, seconds: float) -> datetime:
        """The moment at which something that takes so long in real life is over."""
        return self.now + timedelta(seconds=seconds * self._pace)

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._due, (self.later(seconds), next(self._order), action))

    def advance_to(self, moment: datetime) -> None:
        while self._due and self._due[0][0] <= moment:
            self.now, _, action = heapq.heappop(self._due)
            action()
        self.now = max(self.now, moment)

    def catch_up(self) -> None:
        if self._live and self._pace:
            self.advance_to(self.clock.now())

    def wait_until(self, moment: datetime) -> None:
        if self._live and moment > self.now:
            self.clock.sleep(max((moment - self.clock.now()).total_seconds(), 0))
        self.advance_to(moment)

    def settle(self) -> None:
        while self._due:
            self.wait_until(self._due[0][0])

    def go_live(self, pace: float) -> None:
        if self.now > self.clock.now():
            raise ValueError("the story ends in the future; start it earlier")
        self.advance_to(self.clock.now())
        self._live, self._pace = True, pace

    @contextmanager
    def in_no_time(self) -> Iterator[None]:
        """What starts inside also ends inside, while all that was under way stands still."""
        under_way, pace = self._due, self._pace
        self._due, self._pace = [], 0
        try:
            yield
            self.settle()
        finally:
            self._due, self._pace = under_way, pace
