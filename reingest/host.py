"""Whatever runs the tasks. This one just calls them; Prefect's is in `tasks/runtime`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from typing import Self, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Notice:
    """Something that the people on call should hear once. All text is plain."""

    key: str  # the same for a repeat of the same event
    subject: str
    lines: tuple[str, ...] = ()
    links: tuple[tuple[str, str], ...] = ()  # label and URL


class Host:
    def run_task(self, name: str, work: Callable[[], T]) -> T:
        return work()

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Returns a lock of this name. It only saves work: every task is also safe without it."""
        return nullcontext()

    def progress(self, message: str, url: str = "") -> None:
        """Say what is happening now. Polls repeat a message; it need be shown only once."""

    def notify(self, notice: Notice) -> None:
        """Tell the people on call. Never raises."""

    def show(self, key: str, markdown: str) -> None:
        """Keep a page with the run, such as the plan or the proof."""

    def show_progress(self, key: str, percent: float, description: str) -> None:
        """Keep a progress bar with the run."""


class ReleasableLock:
    """A host's lock that can be let go and taken again, as around a question to a person."""

    def __init__(self, host: Host, name: str) -> None:
        self._host, self._name = host, name
        self._held: ExitStack | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self) -> None:
        if self._held is None:
            self._held = ExitStack()
            self._held.enter_context(self._host.lock(self._name))

    def release(self) -> None:
        held, self._held = self._held, None
        if held is not None:
            held.close()
