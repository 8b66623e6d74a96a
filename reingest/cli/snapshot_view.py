"""A snapshot, for the terminal."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from reingest.cli.layout import table
from reingest.cli.output import EXIT_CODES, format_findings, styled
from reingest.text import one_line

if TYPE_CHECKING:
    from reingest.snapshot.progress import Progress
    from reingest.snapshot.report import SnapshotReport

_COLOURS = {0: "green", 4: "yellow"}  # by exit code


def format_report(report: "SnapshotReport", *, with_outcome: bool = True) -> str:
    preview = [styled(report.name, bold=True), _key_table(report)] if report.config_keys else []
    return "\n\n".join([*preview, format_result(report, with_outcome=with_outcome)])


def format_result(report: "SnapshotReport", *, with_outcome: bool = True) -> str:
    facts = report.facts | report.links
    colour = _COLOURS.get(EXIT_CODES.get(report.outcome, 0), "red")
    outcome = f"{styled(report.outcome, fg=colour, bold=True)}: {one_line(report.headline)}"
    parts = [
        "\n".join(table((f"{name}:", text) for name, text in facts.items())),
        "\n".join(one_line(str(curve)) for curve in report.curves),
        format_findings(report.findings, report.accepted),
        f"{outcome}\n{one_line(report.next_step)}".strip() if with_outcome else "",
    ]
    return "\n\n".join(filter(None, parts))


def show_progress(looks: Iterable["Progress"]) -> None:
    """Shows the jobs' progress as a bar on a terminal, and else as a line for each change."""
    if not sys.stderr.isatty():
        from itertools import groupby

        for line, _ in groupby(map(str, looks)):
            click.echo(line, err=True)
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), "{task.description}", progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=Console(stderr=True), refresh_per_second=1) as bar:
        task = bar.add_task("", total=None)
        for look in looks:
            bar.update(task, description=str(look), completed=look.ended, total=look.total)


def _key_table(report: "SnapshotReport") -> str:
    from reingest.snapshot.pages import key_table

    columns, rows = key_table(report)
    return "\n".join(table(rows, columns))
