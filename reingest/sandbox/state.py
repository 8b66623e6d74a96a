"""All that the sandbox knows, which the handlers read and the workflows change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from threading import RLock

from reingest.clock import Clock
from reingest.sandbox.faults import Faults
from reingest.sandbox.github.actions import Actions
from reingest.sandbox.github.hub import Hub
from reingest.sandbox.github.model import REPO, Event
from reingest.sandbox.github.quota import Quota
from reingest.sandbox.github.runs import Artifact, Run
from reingest.sandbox.github.store import Store
from reingest.sandbox.ledger import Ledger
from reingest.sandbox.timeline import Timeline
from reingest.sandbox.upstream.app_code import AppCode
from reingest.sandbox.upstream.app_pulls import AppPulls
from reingest.sandbox.upstream.dashboard import Dashboard
from reingest.sandbox.upstream.mixes import M3, AppVersion, Mix
from reingest.sandbox.wire import Exchange, Response


class State:
    def __init__(self, folder: Path, clock: Clock) -> None:
        self.timeline = Timeline(clock)
        self.faults = Faults()
        self.ledger = Ledger()
        self.requests: list[Exchange] = []
        self.store = Store(folder / f"{REPO}.git")
        self.hub = Hub(self.store, self.timeline, self.emit)
        self.actions = Actions(self.timeline, lambda step: self.faults.breaks(step))
        self.quota = Quota(self.timeline)
        self.dashboard = Dashboard()
        self.stored_videos: dict[int, set[Artifact]] = {}  # by source run
        self.app_code = AppCode(self.timeline.now)
        self.app_pulls = AppPulls(self.timeline, self.app_code, self.dashboard)
        self.mix: Mix = M3
        self.app_version: AppVersion = M3.app_version
        self.sweep_seconds: float = 2 * 3600
        self.listeners: list[Callable[[State, Event], None]] = []
        # The workflows that can be started by hand, by file name.
        self.dispatchable: dict[str, Callable[[State, Event], Run]] = {}
        self.urls: dict[str, str] = {}  # by origin
        self.signed: dict[str, tuple[datetime, Response]] = {}  # downloads, by signature
        self._lock = RLock()

    @property
    def now(self) -> datetime:
        return self.timeline.now

    def emit(self, event: Event) -> None:
        for listener in self.listeners:
            listener(self, event)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Have the state to oneself, brought up to the present."""
        with self._lock:
            self.timeline.catch_up()
            yield
