import os
import platform
import random
import time
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks import (
    collectivex,
    curve_guard,
    deployed,
    drift_accuracy,
    history,
    months,
    quota,
    start,
    terminal,
    upstream,
)
from benchmarks.measuring import CannotRun

DOCS = Path(__file__).parent.parent / "docs"
# Each takes the seed, and returns what stands between its two marks in the docs.
PARTS: dict[str, Callable[[int], str]] = {
    "quota": quota.report,
    "upstream": upstream.report,
    "start": start.report,
    "terminal": terminal.report,
    "history": history.report,
    "deployed": deployed.report,
    "months": months.report,
    "collectivex": collectivex.report,
    "drift": drift_accuracy.report,
    "curves": curve_guard.report,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", type=int, help="For the made-up inputs.  [default: a new one]")
@click.option("--write", is_flag=True, help="Also put the tables into the docs.")
def main(parts: tuple[str, ...], seed: int | None, write: bool) -> None:
    """Print the tables of docs/performance.md: all, or those of the parts named."""
    seed = random.randrange(10**6) if seed is None else seed
    for part in parts or PARTS:
        click.echo(f"## {part}\n")
        started = time.perf_counter()
        try:
            figures = f"{PARTS[part](seed)}\n\n{_conditions(seed)}"
        except CannotRun as reason:
            click.echo(f"Skipped: {reason}.\n")
            continue
        click.echo(f"{figures}\n\nThat took {time.perf_counter() - started:.0f} s.\n")
        if write:
            _put_in_docs(part, figures)


def _conditions(seed: int) -> str:
    machine = f"{os.cpu_count()} cores of {platform.machine()} {platform.system()}"
    load = f"load {os.getloadavg()[0]:.1f}"
    return f"<sub>Seed {seed}, Python {platform.python_version()}, {machine}, {load}.</sub>"


def _put_in_docs(part: str, figures: str) -> None:
    start, end = f"<!-- benchmark {part} -->", "<!-- end -->"
    for page in DOCS.glob("*.md"):
        before, found, rest = page.read_text("utf-8").partition(start)
        if found:
            page.write_text(f"{before}{start}\n\n{figures}\n\n{rest[rest.index(end) :]}", "utf-8")


if __name__ == "__main__":
    main()
