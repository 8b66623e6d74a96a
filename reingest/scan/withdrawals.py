"""Holding purge PRs to their forecasts: before a person merges them, and after."""

from datetime import timedelta

from reingest.curves.after_purge import foretell
from reingest.curves.corrections import Corrections
from reingest.curves.purge_forecast import Forecast
from reingest.curves.purge_proof import prove_purge
from reingest.curves.purge_prs import merged_since, still_open
from reingest.curves.reading import Reading
from reingest.curves.stored import read_whole_run
from reingest.findings import Ending, Outcome
from reingest.findings.withdrawal import FORECAST_CHANGED
from reingest.http.replies import Forbidden
from reingest.scan.report import ProvenPurge
from reingest.services import Services

PROVEN_FOR = timedelta(days=7)  # after the merge


def check_withdrawals(services: Services, reading: Reading) -> list[ProvenPurge]:
    """Proves each merged purge whose run is still listed, and names each open one that is stale."""
    try:
        merged = merged_since(services.app, services.pace.now() - PROVEN_FOR)
        waiting = still_open(services.app)
    except Forbidden:  # a token that cannot read the app's PRs has opened none
        return []
    corrections = Corrections(services.app.file)
    endings = [
        (pull, forecast, prove_purge(services, forecast, pull.merged_at))
        for pull, forecast in merged
        if corrections.purge(forecast.run)
    ]
    endings += [
        (pull, forecast, _outdated(services, forecast))
        for pull, forecast in waiting
        if _is_outdated(reading, forecast)
    ]
    return [
        ProvenPurge(
            run=forecast.run,
            purge_pr=pull.number,
            url=pull.html_url,
            outcome=ending.outcome,
            findings=list(ending.findings),
        )
        for pull, forecast, ending in endings
    ]


def _is_outdated(reading: Reading, then: Forecast) -> bool:
    curves = foretell(reading, read_whole_run(reading, then.run))
    now = Forecast.of(then.run, then.pr, then.made_on, (curve.summary for curve in curves))
    return bool(curves) and now.curves != then.curves


def _outdated(services: Services, forecast: Forecast) -> Ending:
    command = f"reingest withdraw {services.settings.run_url(forecast.run)} --reason TEXT"
    finding = FORECAST_CHANGED(
        f"The purge PR of run {forecast.run} no longer says what its merge would do.",
        remedy=f"Before anyone merges it, bring it up to date: `{command}`",
    )
    return Ending(Outcome.STOPPED, (finding,))
