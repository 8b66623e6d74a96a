"""Asking the app to ingest. Its writes are idempotent, so a second ask costs only time."""

from contextlib import suppress
from datetime import datetime, timedelta

from reingest.errors import Failure, UnknownOutcome
from reingest.findings import Halt, Outcome
from reingest.findings.ingest import APP_RUN_MISSING, APP_RUN_SLOW, APP_RUN_UNNAMED
from reingest.findings.sources import SOURCE_CHANGED
from reingest.github.comments import comment_once
from reingest.github.models import Run
from reingest.ingest.app_runs import IngestRequest, our_dispatches
from reingest.services import Services
from reingest.upstream.app_events import AppEvent, build_ingest_event

APP_RUN_APPEARS = timedelta(minutes=10)
APP_RUN_ENDS = timedelta(hours=4)  # the app gives an agentic ingest three, once it starts


def is_expected(services: Services, ingest_request: IngestRequest, *sent: datetime) -> bool:
    """Whether a dispatch is so recent that its run may yet appear."""
    return bool(recent_dispatches(services, ingest_request, *sent))


def recent_dispatches(
    services: Services, ingest_request: IngestRequest, *sent: datetime
) -> list[datetime]:
    moments = filter(
        None, [ingest_request.dispatched_at, *our_dispatches(services, ingest_request), *sent]
    )
    return [at for at in moments if not services.pace.has_passed(APP_RUN_APPEARS, since=at)]


def refuse_all_but_app_runs(run: Run, app_workflows: list[str]) -> None:
    """S1: re-running a sweep, or the run that should have published it, can start GPU jobs."""
    if run.workflow not in app_workflows:
        raise Failure(f"{run.html_url} is no ingest of the app's, so it is never re-run")


def build_event(request: IngestRequest) -> AppEvent:
    return build_ingest_event(
        request.source_run, request.source_attempt, request.merge_run.id, is_agentic=request.agentic
    )


def send_dispatch(services: Services, ingest_request: IngestRequest) -> None:
    source, merge = ingest_request.source_run, ingest_request.merge_run.id
    confirm_source(services, ingest_request)
    if ingest_request.pr is not None:
        note = (
            f"Asking the app to ingest run {source} under merge run {merge}.\n\n"
            f"正在请求应用以合并运行 {merge} 写入运行 {source} 的结果。"
        )
        number = len(our_dispatches(services, ingest_request)) + 1
        comment_once(
            services.github,
            ingest_request.pr,
            "dispatch",
            note,
            source_run=source,
            merge_run=merge,
            number=number,
        )
    services.host.progress(f"Dispatching the ingest of run {source}")
    with suppress(UnknownOutcome):  # a run appears, or it does not
        services.app.dispatch(*build_event(ingest_request))


def confirm_source(services: Services, request: IngestRequest) -> None:
    """Raise `Halt` unless the source is at the approved attempt, or the merge pins that attempt."""
    if request.source_attempt is not None:
        is_pinned = request.pinned_attempt == request.source_attempt
        confirm_attempt(services, request.source_run, None if is_pinned else request.source_attempt)


def confirm_attempt(services: Services, run_id: int, attempt: int | None) -> None:
    """Raise `Halt` unless `attempt` is the run's latest. With `None`, the run must be completed."""
    run = services.github.actions.run(run_id)
    if run is None or not (run.run_attempt == attempt if attempt else run.completed):
        message = f"Run {run_id} was re-run or deleted after the plan was approved."
        raise Halt(Outcome.STOPPED, SOURCE_CHANGED(message))


def app_run_missing(services: Services) -> Halt:
    finding = APP_RUN_MISSING(
        f"GitHub accepted our request, but no ingest started in {services.settings.app_repo}."
    )
    return Halt(Outcome.FAILED, finding)


def app_run_unnamed(unnamed: Run) -> Halt:
    """Someone may have cancelled it on purpose, and another dispatch would overrule them."""
    finding = APP_RUN_UNNAMED(
        f"The app's run {unnamed.id} may be this ingest: it ended as {unnamed.conclusion} "
        "before its log named any run.",
        [unnamed.html_url],
    )
    return Halt(Outcome.FAILED, finding)


def app_run_slow() -> Halt:
    finding = APP_RUN_SLOW("The app's ingest did not end in time.")
    return Halt(Outcome.UNVERIFIED, finding)
