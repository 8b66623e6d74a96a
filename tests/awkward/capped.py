"""Running a function in a child process that may use only so much memory and CPU time."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

from reingest.errors import Failure

MEMORY = 500 * 10**6
CPU_SECONDS = 30  # far above what any of them takes, and far below quadratic time


def capped(function, *args, env=None):
    """What it returns, or the failure that it raises, as text."""
    done = subprocess.run(
        [sys.executable, "-m", __name__, f"{function.__module__}:{function.__name__}", *args],
        cwd=Path(__file__).parents[2],
        # glibc reserves 64 MiB of addresses for each thread's heap, which would count as used.
        env={**os.environ, "MALLOC_ARENA_MAX": "1", **(env or {})},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"exit {done.returncode}: {done.stderr[-2000:]}"
    return done.stdout.strip()


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    try:
        print(resolve_name(sys.argv[1])(*sys.argv[2:]))
    except Failure as failure:
        print(failure)
