"""Runs a command and writes what it cost to a file.

A process of its own, because a child's peak memory starts at that of its parent. If the variable
STOP_AT is set, the command is ended as soon as it says that text, which counts as a success.
"""

import os
import signal
import subprocess
import sys
import time


def start(command: list[str]) -> int:
    """Starts the command, and returns its process id."""
    if not (question := os.environ.get("STOP_AT", "").encode()):
        return os.posix_spawnp(command[0], command, os.environ)
    process, said = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE), b""
    assert process.stderr is not None
    while question not in said:
        if not (more := os.read(process.stderr.fileno(), 4096)):
            sys.exit(f"it never asked: {said.decode()}")
        said += more
    os.kill(process.pid, signal.SIGKILL)
    process.returncode = 0  # so that the process is left for `wait4`
    return process.pid


if __name__ == "__main__":
    report, *command = sys.argv[1:]
    started = time.perf_counter()
    _, status, usage = os.wait4(start(command), 0)
    wall = time.perf_counter() - started
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(report, "w") as file:  # noqa: PTH123
        print(usage.ru_utime + usage.ru_stime, wall, peak, file=file)
    sys.exit(0 if "STOP_AT" in os.environ else os.waitstatus_to_exitcode(status))
