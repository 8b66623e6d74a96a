"""`reingest snapshot`."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import click

from reingest.cli.connection import connect, run_flow, settings_options, stop_spinner
from reingest.cli.layout import echo, finish
from reingest.cli.output import accept_option, json_option
from reingest.cli.prompt import ask_yes_or_no
from reingest.cli.snapshot_view import format_report, format_result, show_progress
from reingest.consent import Answer, AskOnce, Consent
from reingest.errors import BadInput
from reingest.findings import Halt
from reingest.snapshot.request import SnapshotRequest

if TYPE_CHECKING:
    from reingest.cli.demo import Stage
    from reingest.services import Services
    from reingest.snapshot.report import SnapshotReport


@click.command()
@click.option(
    "--config-keys",
    multiple=True,
    metavar="KEY...",
    help="Sweep these, in place of the setting snapshot_keys.",
)
@click.argument("more_keys", nargs=-1, metavar="")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option("--skip-ingest", is_flag=True, help="Smoke test: run every job, publish nothing.")
@click.option("--run", metavar="RUN", help="Carry on with this snapshot, and start none.")
@click.option("--after", metavar="RUN", help="Start a new one, although RUN is this week's.")
@click.option("--detach", is_flag=True, help="Do not wait for the GPU jobs.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation. Waives nothing.")
@accept_option
@json_option
@settings_options
def snapshot(
    config_keys: tuple[str, ...],
    more_keys: tuple[str, ...],
    dry_run: bool,
    skip_ingest: bool,
    run: str | None,
    after: str | None,
    detach: bool,
    yes: bool,
    accepted: tuple[str, ...],
    as_json: bool,
    overrides: dict[str, str],
) -> None:
    """Sweep the overview's configs, and publish the results. It spends GPU time.

    Running it again carries on with this week's snapshot, also on another machine.
    """
    if more_keys and not config_keys:
        raise BadInput(f"put --config-keys or --run before {more_keys[0]}")
    # An unset shell variable must not start a sweep of the stored keys.
    if "" in (*config_keys, run, after):
        raise BadInput("--config-keys, --run and --after need a value")
    keys = " ".join((*config_keys, *more_keys))
    request = SnapshotRequest(keys, run or "", after or "", dry_run, skip_ingest)
    operator = Operator(yes, frozenset(accepted))
    with connect(overrides) as services:
        report = operator.run(services, request, detach=detach)
    finish(report.model_dump(mode="json"), lambda: operator.result(report), as_json=as_json)


class Operator:
    """The person at the terminal, who also does the waiting that no flow should."""

    def __init__(self, yes: bool, accepted: frozenset[str]) -> None:
        self._yes, self._accepted = yes, accepted
        self._has_seen_preview = False
        self._ask_once = AskOnce(self._ask, _key_of)

    def run(
        self, services: "Services", request: SnapshotRequest, *, detach: bool = False
    ) -> "SnapshotReport":
        from reingest.snapshot.progress import follow
        from tasks.snapshot import plan_snapshot, refuse_bad_input

        if request.dry_run:
            return plan_snapshot(services, request, Consent(accept=self._accepted))
        refuse_bad_input(services, request)  # before the slow start of Prefect
        if not self._yes:
            self._ask_first(services, request)
        report = first = self._run_flow(services, request)
        while report.is_running and report.run and not detach:
            services.host.progress("Following the run; Ctrl-C leaves it running", report.run_url)
            stop_spinner(services)
            show_progress(follow(services, report.run, report.job_count))
            if report.coverage:  # it was re-run, and the waivers were for the attempt before
                self._accepted = frozenset()
            again = replace(request, config_keys="", after="", run=str(report.run))
            report = self._run_flow(services, again)
        if not first.dispatched:
            return report
        findings = list(dict.fromkeys(first.findings + report.findings))  # with the preview's
        return report.model_copy(update={"dispatched": True, "findings": findings})

    def result(self, report: "SnapshotReport") -> str:
        return "\n" + format_result(report) if self._has_seen_preview else format_report(report)

    def _ask_first(self, services: "Services", request: SnapshotRequest) -> None:
        """Asks about a new snapshot before Prefect starts. The flow tells of any stop."""
        from reingest.snapshot.report import SnapshotReport
        from tasks.snapshot import find_snapshot, preview_snapshot

        with suppress(Halt):
            choice = find_snapshot(services, request, waiving=bool(self._accepted))
            if choice.existing is None:
                preview_snapshot(services, request, choice, report := SnapshotReport())
                stop_spinner(services)
                self._ask_once(report)

    def _run_flow(self, services: "Services", request: SnapshotRequest) -> "SnapshotReport":
        parameters = asdict(request) | {"accept": sorted(self._accepted)}
        report: SnapshotReport = run_flow(
            services, "flows.snapshot:snapshot", ask=self._ask_once, **parameters
        )
        return report

    def _ask(self, report: "SnapshotReport") -> Answer | None:
        if self._yes and report.run:
            return Answer(True)  # the result will show what was accepted
        shown = format_result if self._has_seen_preview else format_report
        echo(f"\n{shown(report, with_outcome=False)}\n", err=True)
        self._has_seen_preview = True
        question = "Publish it all the same?" if report.run else f"Start {report.size}?"
        return Answer(True) if self._yes else ask_yes_or_no(question)


def _key_of(report: "SnapshotReport") -> str:
    from reingest.snapshot.question import question_of

    return f"{question_of(report).key} {report.size}"


def play(stage: "Stage") -> tuple["SnapshotReport", str]:
    operator = Operator(True, stage.accepted)
    report = operator.run(stage.services, SnapshotRequest())
    return report, operator.result(report)
