"""`reingest report`"""

from typing import TYPE_CHECKING

import click

from reingest.cli.connection import connect, run_flow, settings_options
from reingest.cli.layout import echo, section, table
from reingest.cli.output import EXIT_STOPPED, format_findings, json_option, print_json, styled
from reingest.text import one_line

if TYPE_CHECKING:
    from reingest.cli.demo import Stage
    from reingest.report.model import SweepReport

POINTS_SHOWN = 200


@click.command()
@click.argument("run")
@click.option("--comment", is_flag=True, help="Keep the report as one comment on the run's PR.")
@json_option
@settings_options
def report(run: str, comment: bool, as_json: bool, overrides: dict[str, str]) -> None:
    """Show how a finished sweep went.

    Its success rate, its coverage, and how each point differs from the dashboard's. RUN is its id
    or URL, or a PR for its latest sweep. The flow adds plots, in Prefect's UI.
    """
    from tasks.report import comment_on_pr, review_sweep

    with connect(overrides) as services:
        made = review_sweep(services, run, comment=comment)
        if comment:
            comment_on_pr(services, made)
    if as_json:
        print_json(made.model_dump(mode="json"))
    else:
        echo(format_report(made))
    raise SystemExit(EXIT_STOPPED if made.outcome == "stopped" else 0)


def play(stage: "Stage") -> tuple["SweepReport", str]:
    made = run_flow(stage.services, "flows.report:report", run=stage.target, comment=True)
    return made, format_report(made)


def format_report(report: "SweepReport") -> str:
    from reingest.report.model import SUCCESS_COLUMNS

    heading = f"{styled(f'Run {report.run}', bold=True)}  {one_line(report.title)}"
    state = f"attempt {report.attempt}, {report.conclusion}  {report.url}"
    jobs = [row.cells for row in report.success]
    links = report.visualizer | ({"comment": report.comment_url} if report.comment_url else {})
    parts = [
        f"{heading}\n{styled(state, dim=True)}",
        section("Jobs", table(jobs, SUCCESS_COLUMNS, figures=True)),
        *_curves(report),
        section("Findings", format_findings(report.findings).splitlines()),
        section("Links", table(links.items())),
        styled(report.headline, bold=True) + (f"\n{report.trend}" if report.curves else ""),
    ]
    return "\n\n".join(filter(None, parts))


def _curves(report: "SweepReport") -> list[str]:
    from reingest.curves.comparison import COLUMNS, most_moved

    rows: dict[str, list[list[str]]] = {}
    for point in most_moved(report.curves, POINTS_SHOWN):
        rows.setdefault(point.curve, []).append([point.placement, *point.cells])
    header = ["Point", *COLUMNS.values()]
    parts = [
        section(
            one_line(f"{curve.name}, {curve.baseline}"),
            table(rows[curve.name], header, figures=True),
        )
        for curve in report.curves
        if curve.name in rows
    ]
    if report.point_count > POINTS_SHOWN:
        parts.append(f"These {POINTS_SHOWN} points moved most; --json has them all.")
    return parts
