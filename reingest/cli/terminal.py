"""The terminal as the host of the tasks. All it says goes to stderr."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from reingest.cli.file_locks import file_lock
from reingest.cli.layout import echo, wrap
from reingest.cli.output import styled
from reingest.host import Host, Notice
from reingest.text import one_line

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")


class TerminalHost(Host):
    """Progress is printed line by line. On a TTY, a spinner below it names the current task."""

    def __init__(self, home: Path) -> None:
        self._locks = home / "locks"
        self._said: set[object] = set()
        self._notices: list[Notice] = []
        self._spinner: Progress | None = None

    def run_task(self, name: str, work: Callable[[], T]) -> T:
        self.spin(name)
        return work()

    def lock(self, name: str) -> AbstractContextManager[object]:
        return file_lock(
            self._locks / quote(name, safe=""),
            on_wait=lambda: self.progress(f"Waiting for another run to release {name}"),
        )

    def progress(self, message: str, url: str = "") -> None:
        self._say_once((message, url), _line(message, url))

    def notify(self, notice: Notice) -> None:
        """Holds the notice back, because the command's result will say the same."""
        self._notices.append(notice)

    def tell_notices(self) -> None:
        """Prints the held notices, for a command that breaks off before its result."""
        for notice in self._notices:
            details = [*map(one_line, notice.lines), *(_line(*link) for link in notice.links)]
            subject = styled(one_line(notice.subject), bold=True)
            self._say_once(notice.key, "\n  ".join([subject, *details]))

    def spin(self, label: str) -> None:
        if sys.stderr.isatty():
            self._spinner = self._spinner or _start_spinner()
            self._spinner.update(self._spinner.task_ids[0], description=one_line(label))

    def stop_spinning(self) -> None:
        """Stops the spinner, so that a question or a result can be printed.

        The next task restarts it.
        """
        if self._spinner:
            self._spinner.stop()
            self._spinner = None

    def _say_once(self, key: object, text: str) -> None:
        if key in self._said:
            return
        self._said.add(key)
        if self._spinner:
            from rich.text import Text

            console = self._spinner.console
            console.print(Text.from_ansi(wrap(text, console.width)), soft_wrap=True)
        else:
            echo(text, err=True)


def _line(text: str, url: str) -> str:
    return f"{one_line(text)}  {styled(one_line(url), dim=True)}" if url else one_line(text)


def _start_spinner() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    spinner = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
    )
    spinner.add_task("")
    spinner.start()
    return spinner
