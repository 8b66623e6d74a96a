"""The command at a real terminal."""

import os
import pty
import select
from contextlib import contextmanager, suppress

from tests.processes import LONG, running


class Terminal:
    def __init__(self, process, keyboard):
        self.process, self._keyboard = process, keyboard
        self.screen = ""

    def reply(self, prompt, answer):
        start = len(self.screen)
        while prompt not in self.screen[start:]:
            assert self._read(), self.screen
        os.write(self._keyboard, f"{answer}\n".encode())

    def finish(self):
        while self._read():
            pass
        return self.process.wait(LONG)

    def _read(self):
        assert select.select([self._keyboard], [], [], LONG)[0], self.screen
        with suppress(OSError):  # the command has ended
            self.screen += (text := os.read(self._keyboard, 65536).decode(errors="replace"))
            return text


@contextmanager
def at_a_terminal(*args, env, folder):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    variables = {"TERM": "xterm", "REINGEST_HOME": str(folder / "home"), **env}
    with running("reingest", *args, env=variables, log=folder / "log", **streams) as process:
        os.close(theirs)
        yield Terminal(process, ours)
    os.close(ours)
