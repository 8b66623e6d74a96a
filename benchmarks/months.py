"""`reingest serve` with 120 incidents: its memory, and the size of its home as the days go by."""

import os
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice, product
from pathlib import Path

from benchmarks.deployed import Server, serving
from benchmarks.measuring import CannotRun, Operator, expect, scratch
from benchmarks.tables import megabytes, table
from reingest.cli.server.home import ServerHome
from reingest.sandbox.server import Sandbox
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream.configs import HARDWARE
from reingest.sandbox.world import World

INCIDENTS = 120
MOST_BYTES = 1_500_000_000
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
DAYS = 8
MOST_GROWTH = 1.02  # over the last three days
# A day passes in seconds here, and the server drops old events once an hour.
HURRIED = {"PREFECT_SERVER_SERVICES_DB_VACUUM_LOOP_SECONDS": "2"}
DATED = {"flow_run": "expected_start_time", "events": "occurred", "event_resources": "occurred"}


def report(seed: int) -> str:
    if sys.platform != "linux":
        raise CannotRun("it reads /proc, which only Linux has")
    with (
        Sandbox.open(many_losses) as box,
        scratch() as home,
        serving(Operator(box, home, HURRIED)) as server,
        _watching_memory(server.pid) as samples,
    ):
        started = time.perf_counter()
        _await_recoveries(server, samples, "any", INCIDENTS)
        backlog = len(server.runs("SCHEDULED"))
        scan_seconds = _scan(server)
        _await_recoveries(server, samples, "ended", INCIDENTS)
        expect(len(server.runs("PAUSED")), INCIDENTS, "recoveries that await approval")
        seconds = time.perf_counter() - started
        days = [_next_day(server, home) for _ in range(DAYS)]
    peak, processes = (max(column) for column in zip(*samples, strict=True))
    expect(peak <= MOST_BYTES, True, f"at most 1.5 GB ({megabytes(peak)} MB)")
    expect(days[-1][0] <= days[-4][0] * MOST_GROWTH, True, f"the home levels off ({days})")
    rows = ([day, megabytes(size), *rest] for day, (size, *rest) in enumerate(days, 1))
    return (
        f"{INCIDENTS} recoveries were planned in {seconds:.0f} s, in at most {processes} processes "
        f"and {megabytes(peak)} MB with `serve`. A scan that came while {backlog} of them waited "
        f"took {scan_seconds:.0f} s. After that, each scan stands for a day:\n\n"
        + table(["Day", "Home MB", "Runs", "Artifacts", "Events"], rows)
    )


def many_losses(world: World) -> None:
    world.found(days_ago=3 + INCIDENTS / 8)
    world.at(hours_ago=3 * INCIDENTS + 2)
    parts = product(("vllm", "trt", "atom"), ("dsr1", "dsv4", "glm5"), ("fp8", "fp4"), HARDWARE)
    for framework, model, precision, hardware in islice(parts, INCIDENTS):
        lose(world, "L1", f"{model}-{precision}-{hardware}-{framework}")


def _await_recoveries(server: Server, samples: list[tuple[int, int]], how: str, count: int) -> None:
    states = ["PAUSED", "COMPLETED", "FAILED", "CRASHED"]
    states += ["SCHEDULED", "PENDING", "RUNNING"] if how == "any" else []
    while (seen := sum(run["name"].startswith("recover") for run in server.runs(*states))) < count:
        print(f"{seen} recoveries {how}; peak {megabytes(max(samples)[0])} MB", file=sys.stderr)
        time.sleep(5)


def _scan(server: Server) -> float:
    """Runs a scan as the schedule would, and returns how long it took from its creation."""
    started, id = time.perf_counter(), server.start("scan", tags=["auto-scheduled"])
    while (state := server.state_of(id)) in ("SCHEDULED", "PENDING", "RUNNING"):
        time.sleep(0.5)
    expect(state, "COMPLETED", "the scan")
    return time.perf_counter() - started


def _next_day(server: Server, home: Path) -> tuple[int, ...]:
    """Makes all that Prefect has stored a day older, scans, and counts what the home holds."""
    path = ServerHome(home).database
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
        for name, column in DATED.items():
            older = f"strftime('%Y-%m-%d %H:%M:%f000', {column}, '-1 day')"
            database.execute(f"update {name} set {column} = {older}")
        _scan(server)
        # SQLite uses its free pages again, and its log is emptied into the file.
        pages, free, size = (
            database.execute(f"pragma {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        counts = [
            database.execute(f"select count(*) from {name}").fetchone()[0]
            for name in ("flow_run", "artifact", "events")
        ]
    others = (file for file in home.rglob("*") if not file.name.startswith(path.name))
    day = ((pages - free) * size + sum(f.stat().st_size for f in others if f.is_file()), *counts)
    print(f"bytes, runs, artifacts and events: {day}", file=sys.stderr)
    return day


@contextmanager
def _watching_memory(pid: int) -> Iterator[list[tuple[int, int]]]:
    """Yields a growing list of the resident bytes and the number of `serve`'s processes."""
    samples, done = [_memory(pid)], threading.Event()

    def watch() -> None:
        while not done.wait(0.25):
            samples.append(_memory(pid))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def _memory(pid: int) -> tuple[int, int]:
    pids, sizes = [str(pid)], []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # it has just ended
            pids += children.read_text().split()
    for each in pids:
        with suppress(OSError):
            # Just after the fork, a child still shows the server's own memory.
            if each == pids[0] or b"prefect.engine" in Path(f"/proc/{each}/cmdline").read_bytes():
                sizes.append(int(Path(f"/proc/{each}/statm").read_text().split()[1]) * PAGE_BYTES)
    return sum(sizes), len(sizes)
