"""The dashboard's public API, behind a cache that can lag an ingest."""

import re
from collections.abc import Callable, Collection, Iterable
from datetime import date
from urllib.parse import urlencode

from reingest.sandbox.origins import dashboard_rows, purge
from reingest.sandbox.state import State
from reingest.sandbox.upstream import videos
from reingest.sandbox.upstream.dashboard import (
    Shown,
    StoredRun,
    group_by_curve,
    resolve_curve,
    shown,
)
from reingest.sandbox.upstream.model_registry import ModelEntry, find_model
from reingest.sandbox.wire import Json, Request, Response, conditional, json_response

BASE = "/api/v1"
CACHING = {"Cache-Control": "public, max-age=60, s-maxage=86400, stale-while-revalidate=86400"}
MAX_TRACE_IDS = 500
INVALID_DATE = "Invalid date format (YYYY-MM-DD required)"

Runs = Collection[StoredRun]  # the highest stored attempt of each run


class BadRequestError(Exception):
    """Becomes a response with status 400 and the JSON `body`."""

    def __init__(self, message: str, **detail: object) -> None:
        self.body = {"error": message, **detail}


def answer(state: State, request: Request) -> Response:
    with state.locked():
        if request.line == f"POST {BASE}/invalidate":
            return purge.answer(state, request)
        state.ledger.tokens_leaked += "authorization" in request.headers
        if request.line == "GET /api/video-runs" and not state.faults.hidden_videos:
            return _video_run(state, request.query.get("run", ""))
        endpoint = ENDPOINTS.get(request.line)
        if endpoint is None:
            return json_response({"error": "Not found"}, 404)
        dashboard, url = state.dashboard, f"{request.path}?{urlencode(request.query)}"
        dashboard.reads[url] += 1
        stale = dashboard.reads[url] <= state.faults.stale_reads
        runs = dashboard.runs_before if stale else dashboard.runs
        try:
            return conditional(request, endpoint(state, request.query, runs.values()))
        except BadRequestError as error:
            return json_response(error.body, 400)


def _video_run(state: State, run_id: str) -> Response:
    run = state.actions.runs.get(int(run_id)) if run_id.isdecimal() else None
    if run is None:
        return json_response({"error": "CI run unavailable"}, 404)
    return json_response(videos.listing(state, run), headers={"Cache-Control": "no-store"})


def _get_workflow_info(state: State, query: dict[str, str], runs: Runs) -> Response:
    day = _parse_day(query, "date")
    points = (point for run in runs if run.date == day for point in run.points.values())
    columns = (*dashboard_rows.SUMMARY_COLUMNS, "isl", "osl")
    configs = _distinct({name: point[name] for name in columns} for point in points)
    info = _describe_day(runs, day, query)
    info["runConfigs"] = _redact_rows(state, info["runConfigs"])
    return json_response(info | {"configs": _redact_rows(state, configs)}, headers=CACHING)


def _list_changelogs(state: State, query: dict[str, str], runs: Runs) -> Response:
    first_day, last_day = _parse_day(query, "from"), _parse_day(query, "to")
    if first_day > last_day:
        raise BadRequestError("from must be on or before to")
    days = sorted({entry["date"] for run in runs for entry in run.changelogs.values()})
    dates = [
        {"date": day} | _describe_day(runs, day, query)
        for day in days
        if first_day <= day <= last_day
    ]
    return json_response({"from": first_day, "to": last_day, "dates": dates}, headers=CACHING)


def _describe_day(runs: Runs, day: str, query: dict[str, str]) -> Json:
    day_runs = sorted((run for run in runs if run.date == day), key=lambda run: run.started_at)
    is_agentic_only = query.get("benchmarkType") == "agentic_traces"
    return {
        "runs": [dashboard_rows.serialize_run(run) for run in day_runs],
        "changelogs": [
            entry
            for run in sorted(runs, key=lambda run: run.source.id)
            for entry in run.changelogs.values()
            if entry["date"] == day
        ],
        "runConfigs": _distinct(
            dashboard_rows.serialize_run_config(run, point)
            for run in day_runs
            for point in run.points.values()
            if not is_agentic_only or point["benchmark_type"] == "agentic_traces"
        ),
    }


def _list_benchmarks(state: State, query: dict[str, str], runs: Runs) -> Response:
    """Serve the current view, unless `date` or `exactRun` selects one with the pending runs."""
    model, day, run_id = _parse_model(state, query), query.get("date"), query.get("runId")
    if day and not _is_calendar_date(day):
        raise BadRequestError(INVALID_DATE)
    if run_id is not None and not re.fullmatch(r"-?[1-9][0-9]{0,15}", run_id):
        raise BadRequestError("runId must be a nonzero integer run ID")
    if query.get("exactRun", "false") not in ("true", "false"):
        raise BadRequestError("exactRun must be true or false")
    if query.get("exactRun") == "true":
        if run_id is None:
            raise BadRequestError("exactRun=true requires runId")
        entries = _list_run_views(runs, model, int(run_id))
    elif day:
        limits = [run.started_at for run in runs if str(run.source.id) == run_id]
        entries = shown(
            run for run in runs if run.date <= day and all(run.started_at <= t for t in limits)
        )
    else:
        entries = shown(state.dashboard.select_published_runs(runs))
    entries = [entry for entry in entries if entry.point["model"] in model.keys]
    entries.sort(key=lambda entry: _get_sort_key(state, entry))
    rows = map(dashboard_rows.serialize_benchmark, entries)
    return json_response(_redact_rows(state, rows), headers=CACHING)


def _list_history(state: State, query: dict[str, str], runs: Runs) -> Response:
    """Serve each run's view of its curves, so an inherited row repeats."""
    lengths = query.get("isl", ""), query.get("osl", "")
    is_agentic = query.get("benchmarkType") == "agentic_traces"
    has_lengths = all(length.isdecimal() and int(length) for length in lengths)
    if not query.get("model") or not (is_agentic or has_lengths):
        raise BadRequestError("model, isl, and osl are required")
    workload = (None, None) if is_agentic else tuple(map(int, lengths))
    entries = _list_run_views(runs, _parse_model(state, query))
    entries = [entry for entry in entries if (entry.point["isl"], entry.point["osl"]) == workload]
    entries.sort(key=lambda e: (e.winner.date, *_get_sort_key(state, e), e.winner.id))
    rows = map(dashboard_rows.serialize_history_row, entries)
    return json_response(_redact_rows(state, rows), headers=CACHING)


def _list_run_views(runs: Runs, model: ModelEntry, run_id: int | None = None) -> list[Shown]:
    """Return the curves of `model` with `run_id` as top run, or with each run in turn."""
    return [
        entry
        for curve_runs in group_by_curve(runs)
        for index, (run, points) in enumerate(curve_runs)
        if run_id in (None, run.source.id) and points[0]["model"] in model.keys
        for entry in resolve_curve(curve_runs[: index + 1])
    ]


def _list_evaluations(state: State, query: dict[str, str], runs: Runs) -> Response:
    rows = [
        dashboard_rows.serialize_eval(run, row, state.dashboard.get_config_id(row))
        for run in runs
        for row in run.evals.values()
    ]
    return json_response(rows, headers=CACHING)


def _list_availability(state: State, query: dict[str, str], runs: Runs) -> Response:
    """Serve the configs and dates of the stored rows, except those of pending attempts."""
    columns = (*dashboard_rows.SUMMARY_COLUMNS, "isl", "osl", "benchmark_type")
    rows = _distinct(
        {name: point[name] for name in columns} | {"date": run.date}
        for run in sorted(state.dashboard.select_published_runs(runs), key=lambda run: run.date)
        for point in run.points.values()
    )
    return json_response(_redact_rows(state, rows), headers=CACHING)


def _get_trace_availability(state: State, query: dict[str, str], runs: Runs) -> Response:
    if not query.get("ids"):
        raise BadRequestError("ids query param is required")
    row_ids = {int(text) for text in query["ids"].split(",") if text.strip().isdecimal()} - {0}
    if not row_ids:
        raise BadRequestError("no valid ids provided")
    if len(row_ids) > MAX_TRACE_IDS:
        raise BadRequestError(f"too many ids (max {MAX_TRACE_IDS})")
    earlier_attempts = state.dashboard.earlier_attempts
    traced_ids = {
        row_id
        for run in runs
        for attempt in [*earlier_attempts.get(run.source.id, []), run]
        for row_id in attempt.traces & row_ids
    }
    return json_response(dict.fromkeys(map(str, sorted(traced_ids)), True), headers=CACHING)


def _parse_model(state: State, query: dict[str, str]) -> ModelEntry:
    models = state.dashboard.models
    model = find_model(models, query.get("model", ""))
    if model is None:
        raise BadRequestError("Unknown model", param="model", allowed=sorted(models))
    return model


def _parse_day(query: dict[str, str], parameter: str) -> str:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", query.get(parameter, "")):
        raise BadRequestError(INVALID_DATE)
    return query[parameter]


def _is_calendar_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _get_sort_key(state: State, entry: Shown) -> tuple[int, int, int]:
    point = entry.point
    return state.dashboard.get_config_id(point), point["conc"], point["isl"] or 0


def _redact_rows(state: State, rows: Iterable[Json]) -> list[Json]:
    models = state.dashboard.models.values()
    keys = {key for model in models if model.hides_deployment for key in model.keys}
    return [dashboard_rows.omit_deployment(row) if row["model"] in keys else row for row in rows]


def _distinct(rows: Iterable[Json]) -> list[Json]:
    return list({tuple(row.values()): row for row in rows}.values())


ENDPOINTS: dict[str, Callable[[State, dict[str, str], Runs], Response]] = {
    f"GET {BASE}/workflow-info": _get_workflow_info,
    f"GET {BASE}/workflow-info/changelogs": _list_changelogs,
    f"GET {BASE}/benchmarks": _list_benchmarks,
    f"GET {BASE}/benchmarks/history": _list_history,
    f"GET {BASE}/evaluations": _list_evaluations,
    f"GET {BASE}/availability": _list_availability,
    f"GET {BASE}/trace-availability": _get_trace_availability,
}
