"""A virtual clock that executes workflow jobs while its caller sleeps."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from datetime import datetime
from math import ceil
from threading import Lock
from typing import Any, TypeVar

from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.state import State

Result = TypeVar("Result")
TICK_SECONDS = 1


class RunnerClock(VirtualClock):
    """Workflows advance under the state lock, but a job calls the API, which takes that lock.

    So a workflow only queues its job, and `sleep` executes the queue between two ticks. The caller
    of `sleep` must not hold the lock, which rules out `World.wait`, `settle` and `sweep`.
    """

    state: State

    def __init__(self, start: datetime) -> None:
        super().__init__(start)
        self._queue: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._sleep_lock = Lock()

    def call_unlocked(self, function: Callable[[], Result]) -> Generator[float, None, Result]:
        """Suspend a workflow until `function` has been called outside the state lock."""
        future: Future[Result] = Future()
        self._queue.append((function, future))
        while not future.done():
            yield TICK_SECONDS
        return future.result()

    def sleep(self, seconds: float) -> None:
        tick_count = ceil(seconds / TICK_SECONDS)
        with self._sleep_lock:
            for index in range(tick_count):
                super().sleep(min(TICK_SECONDS, seconds - index * TICK_SECONDS))
                with self.state.locked():  # advances the timeline
                    pass
                self._execute_queue()

    def _execute_queue(self) -> None:
        while self._queue:
            function, future = self._queue.popleft()
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)
