"""The proof of a purge: its run is gone, and each curve shows what was foretold."""

from datetime import datetime, timedelta

from reingest.curves.corrections import Corrections
from reingest.curves.purge_forecast import Forecast, in_words, showing_of
from reingest.curves.reading import Reading, read_dashboard
from reingest.curves.shown import layers_of
from reingest.curves.stored import read_whole_run
from reingest.findings import Ending, Outcome
from reingest.findings.withdrawal import (
    AWAITING_PURGE,
    CHANGED_SINCE_FORECAST,
    NOT_AS_FORETOLD,
    PURGE_NOT_APPLIED,
)
from reingest.services import Services
from reingest.text import count

APPLIED_WITHIN = timedelta(minutes=30)  # the app's workflow may queue, and then has 15 minutes
SECONDS_TO_REFRESH = 2


def prove_purge(services: Services, forecast: Forecast, merged_at: datetime | None) -> Ending:
    """Returns `withdrawn`, `unverified`, or `waiting` while the app may still be at work."""
    ending = _look(services, forecast)
    if ending.outcome != Outcome.WITHDRAWN:
        services.pace.pause(SECONDS_TO_REFRESH)  # the first reply can be the old one
        ending = _look(services, forecast)
    may_change = merged_at and not services.pace.has_passed(APPLIED_WITHIN, since=merged_at)
    if ending.outcome != Outcome.WITHDRAWN and may_change:
        message = f"The app has yet to apply the purge of run {forecast.run}."
        return Ending(Outcome.WAITING, (AWAITING_PURGE(message, remedy="Wait a few minutes."),))
    return ending


def _look(services: Services, forecast: Forecast) -> Ending:
    reading = read_dashboard(services)
    left = read_whole_run(reading, forecast.run)
    if not left.is_empty:
        rows = f"{count(len(left.points), 'point')} and {count(len(left.evals), 'eval')}"
        message = f"Run {forecast.run} is on the purge list, and the dashboard still has {rows}."
        return Ending(Outcome.UNVERIFIED, (PURGE_NOT_APPLIED(message),))
    return _compare(reading, Corrections(services.app.file), forecast)


def _compare(reading: Reading, corrections: Corrections, forecast: Forecast) -> Ending:
    """Holds each curve to the forecast, unless a later run or purge explains the difference."""
    models = {name.partition(" ")[0] for name in forecast.curves}
    shown = reading.shown(models)
    explained: list[str] = []
    unexplained: list[str] = []
    for name, (_, foretold) in forecast.curves.items():
        points = [p for curve, rows in shown.items() if str(curve) == name for p in rows]
        if foretold and not points:  # a forecast of 0.2.0 names a curve without its drafter graph
            curves = (curve for curve in shown if str(curve._replace(drafter_graph="")) == name)
            points = [point for curve in curves for point in shown[curve]]
        now, runs = showing_of(layers_of(points, reading.names)), {run for run, *_ in foretold}
        if now == foretold:
            continue
        is_newer = any(run not in runs and day >= forecast.made_on for run, day, _ in now)
        has_moved = is_newer or any(run and corrections.purge(run) for run in runs)
        is_explained = has_moved and all(run != forecast.run for run, *_ in now)
        difference = f"{name} shows {in_words(now)}, not {in_words(foretold)}"
        (explained if is_explained else unexplained).append(difference)
    found = NOT_AS_FORETOLD(evidence=unexplained), CHANGED_SINCE_FORECAST(evidence=explained)
    outcome = Outcome.UNVERIFIED if unexplained else Outcome.WITHDRAWN
    return Ending(outcome, tuple(each for each in found if each.evidence))
