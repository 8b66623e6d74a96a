"""`reingest recover`"""

from typing import TYPE_CHECKING

import click

from reingest.cli.batch import (
    BatchOptions,
    all_option,
    recover_all,
    require_target_or_all,
    route_option,
)
from reingest.cli.connection import connect, settings_options, stop_spinner
from reingest.cli.layout import echo
from reingest.cli.operator import Operator
from reingest.cli.output import EXIT_CODES, accept_option, json_option, print_json
from reingest.routes import Route

if TYPE_CHECKING:
    from reingest.cli.demo import Stage
    from reingest.recovery.plan import RecoveryReport


@click.command()
@click.argument("target", default="")
@click.argument("source", default="")
@all_option
@route_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation. Waives nothing.")
@accept_option
@click.option(
    "--admin", is_flag=True, help="Merge without the reviews that the branch's rules ask for."
)
@click.option("--wait", is_flag=True, help="Stay until the reviews are in, for up to a day each.")
@json_option
@settings_options
def recover(
    target: str,
    source: str,
    every: bool,
    route: Route | None,
    yes: bool,
    accepted: tuple[str, ...],
    admin: bool,
    wait: bool,
    as_json: bool,
    overrides: dict[str, str],
) -> None:
    """Repair a lost ingest, and prove that the rows landed.

    It starts no GPU job. TARGET and SOURCE are as for `plan`. It is always safe to run this
    again, also elsewhere.
    """
    require_target_or_all(target, every)
    if every:
        options = BatchOptions(frozenset(accepted), as_json, route, yes, admin, wait)
        raise SystemExit(recover_all(overrides, options))
    from reingest.recovery.batch import Batch, untouched
    from reingest.recovery.context import RecoveryRequest
    from reingest.recovery.state import needs_an_answer
    from reingest.target import refuse_pr_as_source
    from tasks.planning import plan_after_workflow_runs

    operator = Operator(yes, frozenset(accepted), as_json)
    with connect(overrides) as services:
        refuse_pr_as_source(source, services.settings)
        # Planning and asking need no Prefect, whose start takes seconds.
        planned = plan_after_workflow_runs(services, RecoveryRequest(target, source, route))
        stop_spinner(services)
        operator.show(planned.plan)
        if has_work := operator.has_work(planned):
            if needs_an_answer(planned, automatic=services.settings.auto_approve):
                operator.ask(planned.plan)
            batch = Batch(
                services,
                [planned],
                lambda _: operator.run(services, target, source, admin=admin, route=route),
            )
            [report] = batch.run(wait=wait)
        else:
            report = untouched(planned)
    if as_json:
        print_json(report.model_dump(mode="json"))
    elif has_work:
        echo(operator.result(report))
    raise SystemExit(EXIT_CODES.get(report.outcome, 0))


def play(stage: "Stage") -> tuple["RecoveryReport", str]:
    operator = Operator(True, stage.accepted, stage.as_json)
    report = operator.run(stage.services, stage.target)
    return report, operator.result(report)
