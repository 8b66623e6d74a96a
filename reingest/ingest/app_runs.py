"""Finding the app's run for one source and merge run. GitHub does not link them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from reingest.github.markers import read_markers
from reingest.github.models import Run
from reingest.ingest.app_failures import AppFailure, find_app_failure
from reingest.ingest.callback import Callback, find_callback
from reingest.services import Services

# How long after a dispatch its run may be created, and a finished run's log may be late.
SEARCH_WINDOW = timedelta(hours=1)
LOG_DELAY = timedelta(minutes=3)
# GitHub can leave a run queued for good. The app's longest job may take three hours.
STUCK_AFTER = timedelta(hours=6)

_LOG_LINE = r"(?m)^(?:\S+Z )?[ \t]*(?:{name} run: +(\d+) \(attempt|{variable}: (\d+)\s*$)"
_SOURCE = re.compile(_LOG_LINE.format(name="Source", variable="SOURCE_RUN_ID"))
_MERGE = re.compile(_LOG_LINE.format(name="Merge", variable="MERGE_RUN_ID"))
_TARGET = re.compile(r"(?m)^(?:\S+Z )?[ \t]*Selected ingest target: ([\w-]+)\s*$")


@dataclass(frozen=True)
class IngestRequest:
    """What the app is asked to ingest."""

    source_run: int
    merge_run: Run
    agentic: bool
    pr: int | None = None  # where the callback and our markers go; a snapshot has none
    dispatched_at: datetime | None = None  # by upstream
    given_up: int = 0  # an app run that did not store the rows: it and older ones do not count
    source_attempt: int | None = None  # the one that was judged, and may be dispatched
    pinned_attempt: int | None = None  # the one that the merge's trailers require


@dataclass(frozen=True)
class AppStatus:
    run: Run | None = None
    callback: Callback | None = None
    undecided: Run | None = None  # a run that may be ours, but has no log yet
    unnamed: Run | None = None  # the newest that came to a bad end before its log named any run
    stuck: Run | None = None  # a run that may be ours, and has stopped moving
    failure: AppFailure | None = None  # of `run`

    @property
    def busy(self) -> Run | None:
        if self.succeeded:
            return None
        return self.run if self.run and not self.run.completed else self.undecided

    @property
    def succeeded(self) -> bool:
        """Whether the ingest succeeded, even if a step after its report then failed the run."""
        if self.failure:
            return self.failure.is_after_ingest
        return self.run is not None and self.run.conclusion == "success"


def names_both_runs(log: str, ingest_request: IngestRequest) -> bool:
    """S17: a bogus ingest is recent and green too, and one id can be a prefix of another."""
    pair = (ingest_request.source_run, ingest_request.merge_run.id)
    return _is_production_log(log) and logged_runs(log) == pair


def targets_production(services: Services, run: Run) -> bool:
    return _is_production_log(_log(services, run))


def _is_production_log(log: str) -> bool:
    return all(target == "production" for target in _TARGET.findall(log))


def logged_runs(log: str) -> tuple[int, int] | None:
    source, merge = _SOURCE.search(log), _MERGE.search(log)
    return (int(source[1] or source[2]), int(merge[1] or merge[2])) if source and merge else None


def our_dispatches(services: Services, ingest_request: IngestRequest) -> list[datetime]:
    if ingest_request.pr is None:
        return []
    key = {"source_run": ingest_request.source_run, "merge_run": ingest_request.merge_run.id}
    markers = read_markers(services.github, ingest_request.pr, "dispatch", **key)
    return [marker.comment.created_at for marker in markers]


def is_stuck(services: Services, run: Run, after: timedelta = STUCK_AFTER) -> bool:
    return not run.completed and services.pace.now() - run.updated_at > after


def app_status(services: Services, ingest_request: IngestRequest) -> AppStatus:
    """Finds the app run that answers the latest dispatch for which there is one."""
    reported = _reported(services, ingest_request)
    if reported.run and is_stuck(services, reported.run):
        reported = AppStatus(stuck=reported.run)
    dispatches = our_dispatches(services, ingest_request)
    is_latest = reported.run and all(at <= reported.run.updated_at for at in dispatches)
    if reported.busy or (reported.succeeded and is_latest):
        return reported
    found = replace(reported, callback=None) if is_latest else AppStatus(stuck=reported.stuck)
    for runs in _candidates(services, ingest_request, dispatches):
        for run in runs:
            found = _with_run(services, found, run, ingest_request)
            if found.succeeded:
                return AppStatus(run, failure=found.failure)
        if found.run:
            return found
    return replace(found, run=reported.run, failure=reported.failure)


def _with_run(services: Services, found: AppStatus, run: Run, request: IngestRequest) -> AppStatus:
    """Adds what one app run says about the request. Of two that failed, the newer counts."""
    log = _log(services, run)
    if is_stuck(services, run):
        return replace(found, stuck=run)
    if not log and _log_is_to_come(services, run):
        return replace(found, undecided=run)
    if names_both_runs(log, request):
        status = replace(found, run=run, failure=find_app_failure(services, run))
        return status if status.succeeded or found.run is None or run.id > found.run.id else found
    if run.conclusion != "success" and logged_runs(log) is None:
        return replace(found, unnamed=max(found.unnamed or run, run, key=lambda each: each.id))
    return found


def _reported(services: Services, ingest_request: IngestRequest) -> AppStatus:
    comments = services.github.pulls.comments(ingest_request.pr) if ingest_request.pr else []
    callback = find_callback(comments, ingest_request.merge_run.id)
    if callback is None or callback.source_run != ingest_request.source_run:
        return AppStatus()
    if callback.app_run <= ingest_request.given_up:
        return AppStatus()
    run = services.app.actions.run(callback.app_run)
    if run is None:
        return AppStatus()
    is_current = run.run_attempt == callback.app_attempt
    return AppStatus(run, callback if is_current else None, failure=find_app_failure(services, run))


def _candidates(
    services: Services, ingest_request: IngestRequest, dispatches: list[datetime]
) -> Iterator[list[Run]]:
    """Yields the runs created soon after each dispatch: the latest and the likeliest first."""
    merge_run = ingest_request.merge_run
    spans = [(merge_run.created_at, merge_run.updated_at)]
    if (repeated_at := ingest_request.dispatched_at) and repeated_at > merge_run.updated_at:
        dispatches = sorted([*dispatches, repeated_at])  # by upstream's recovery workflow
    spans += [(moment, moment) for moment in dispatches]
    if ingest_request.pr is None:  # no marker tells when it was dispatched
        today = services.pace.now().replace(hour=0, minute=0, second=0, microsecond=0)
        # A sweep on demand is handed over after it ends. What came before was another attempt.
        on_demand = merge_run.event == "workflow_dispatch"
        earliest = merge_run.updated_at if on_demand else merge_run.created_at
        spans = [(earliest, today + timedelta(days=1))]
    seen: set[int] = set()
    for start, anchor in reversed(spans):
        runs = services.app.actions.runs_between(
            start, anchor + SEARCH_WINDOW, event="repository_dispatch"
        )
        ingests = (run for run in runs if run.workflow in services.settings.app_workflows)
        new = [run for run in ingests if run.id > ingest_request.given_up and run.id not in seen]
        seen |= {run.id for run in new}
        yield sorted(new, key=lambda run: abs(run.created_at - anchor))


def _log(services: Services, run: Run) -> str:
    """The lines that name the two runs and the database. Any attempt may have them."""
    if not run.completed:
        return ""
    key = f"{services.settings.api_url} {run.html_url} {run.created_at} {run.run_attempt} ingest"
    if known := services.cache.get(key):
        return known.decode()
    actions = services.app.actions
    jobs = actions.jobs(run, all_attempts=run.run_attempt > 1)
    log = "\n".join(map(actions.log, jobs))
    matches = (pattern.search(log) for pattern in (_SOURCE, _MERGE, _TARGET))
    lines = "\n".join(found[0] for found in matches if found)
    if log:
        services.cache.put(key, (lines or "no run is named").encode())
    return lines or log


def _log_is_to_come(services: Services, run: Run) -> bool:
    return not run.completed or not services.pace.has_passed(LOG_DELAY, since=run.updated_at)
