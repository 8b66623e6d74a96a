"""Replays ingests that were recorded from the real app, and compares the responses."""

import json
import re
from datetime import datetime, timedelta

import pytest
from jsonschema import Draft202012Validator

from reingest.sandbox.github.model import Event
from reingest.sandbox.github.runs import Run
from reingest.sandbox.stories.stored_rows import store_external_run
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, MULTI_NODE_KEY
from reingest.sandbox.upstream.model_registry import ModelEntry
from reingest.sandbox.upstream.run_sweep import RUN_SWEEP

RECORDINGS = (
    "agentic-trace-presence",
    "append-only-chain",
    "append-only-mixed-image-line",
    "append-only-other-spec-method-and-image",
    "drafter-graphs",
    "fixed-length-append-only",
    "hidden-deployment",
    "pending-ingest",
    "required-power-withheld",
)
# The sequence of the database from which each id comes.
ID_SEQUENCES = {"config_id": "config", "workflow_run_id": "run", "curve_workflow_run_id": "run"}
# The app recomputes these metrics from a row's trace, which the recordings do not contain.
TRACE_METRIC = re.compile(r"(^|_)(itl|intvty)$")
TRACED_CONCURRENCIES = (1, 4)


def add_run(world, run_id, created_at):
    event = Event("pull_request", "contributor", "c" * 40)
    times = [created_at] * 3
    run = Run(run_id, RUN_SWEEP, event, "Sweep", "main", lambda run: iter(()), *times, "maintainer")
    run.status, run.conclusion = "completed", "success"
    world.actions.runs[run_id] = run
    return run


def replay_ingest(world, ingest):
    """Upload the artifacts of the recorded `ingest`, run the app's workflow, and return its run."""
    created_at, note = (
        datetime.fromisoformat(ingest["merge_run_created_at"]),
        ingest.get("note", ""),
    )
    source = add_run(world, ingest["source_run"], created_at - timedelta(hours=1))
    merge = add_run(world, ingest["source_run"] + 1000, created_at)
    upload = world.actions.upload
    for index, row in enumerate(ingest["rows"]):
        name = f"agentic_{index}" if "scenario_type" in row else f"fixed_{index}"
        upload(source, f"bmk_{name}", {"result.json": row})
        if "a trace artifact" in note and row["conc"] in TRACED_CONCURRENCIES:
            upload(source, name, {})
    if "truncated JSON" in note:
        upload(source, "bmk_truncated", {"result.json": b'{"hw": '})
    upload(source, "eval_results_all", {"agg_eval_all.json": ingest.get("evals", [])})
    entry = {
        "config-keys": ["k"],
        "description": ["d"],
        "pr-link": "https://github.com/SemiAnalysisAI/InferenceX/pull/1",
        "append-only": ingest["append_only"],
    }
    metadata = {"base_ref": "a" * 40, "head_ref": "b" * 40, "entries": [entry]}
    upload(merge, "changelog-metadata", {"changelog_metadata.json": metadata})
    return world.ingest(source, merge)


def normalize_rows(rows, id_numbers, has_traces):
    """Replace each database id by its order of appearance, which `id_numbers` accumulates."""
    for row in rows:
        for name, sequence in (ID_SEQUENCES | {"id": "eval" if "task" in row else "row"}).items():
            if name in row:
                numbers = id_numbers.setdefault(sequence, {})
                row[name] = type(row[name]), numbers.setdefault(row[name], len(numbers))
        if has_traces and row["conc"] in TRACED_CONCURRENCIES:
            for name in ("metrics", "headline"):
                row[name] = {k: v for k, v in row[name].items() if not TRACE_METRIC.search(k)}
    return rows


def test_all_recordings_are_replayed(reference_data):
    names = {path.stem for path in (reference_data / "app").glob("*.json")}
    assert names == {*RECORDINGS, "openapi"}


@pytest.mark.parametrize("recording", RECORDINGS)
def test_dashboard_reproduces_recorded_responses(visit, reference_data, recording):
    steps = json.loads((reference_data / "app" / f"{recording}.json").read_text())["steps"]
    client = visit(lambda world: world.found(keys=[FIXED_KEY]))
    dashboard = client.world.dashboard
    dashboard.runs.clear()
    dashboard.models["Muse-Spark-Open"] = ModelEntry(("musespark",), "muse-spark-open")
    dashboard.models["Qwen3.8-Flash-Next"] = ModelEntry(("qwen3.8next",), "qwen-3-8-flash-next")
    has_traces, expected_ids, actual_ids = recording == "agentic-trace-presence", {}, {}
    for step in steps:
        if "ingest" in step:
            app_run = replay_ingest(client.world, step["ingest"])
            assert (app_run.conclusion, step["exit_code"]) == ("success", 0)
            log = "\n".join(text for _, text in app_run.jobs[0].log)
            assert f"Benchmark results: {step['counts']['benchmark']['new']} new" in log
            continue
        path, expected = step["get"].removeprefix("/api/v1"), step["body"]
        if path == "/benchmark-presence":  # the sandbox has only the published routes for rows
            assert client.dashboard(path).status_code == 404
            continue
        if path.startswith("/trace-availability"):
            row_ids = dict(zip(expected_ids["row"], actual_ids["row"], strict=True))
            path = re.sub(r"\d+", lambda match, row_ids=row_ids: row_ids[match[0]], path)
            expected = {row_ids[row_id]: value for row_id, value in expected.items()}
        response = client.http.get(client.env["REINGEST_DASHBOARD_URL"] + path)
        actual = response.json()
        if isinstance(expected, list):
            expected = normalize_rows(expected, expected_ids, has_traces)
            actual = normalize_rows(actual, actual_ids, has_traces)
        elif "allowed" in expected:  # the sandbox has a subset of the app's models
            expected["allowed"] = [name for name in expected["allowed"] if name in dashboard.models]
        assert (response.status_code, actual) == (step["status"], expected), path
        assert response.headers.get("cache-control") == step["headers"].get("cache-control")
        assert ("etag" in response.headers) == ("etag" in step["headers"])


def test_responses_match_openapi_document(visit, reference_data):
    document = json.loads((reference_data / "app/openapi.json").read_text())
    client = visit(lambda world: world.found(keys=[AGENTIC_KEY, MULTI_NODE_KEY]))
    world = client.world
    source = world.publish(world.open_pr(FIXED_KEY, "minimaxm4-fp4-b300-vllm-agentic"))
    store_external_run(world, source, model="dsr1", isl=1024)
    store_external_run(world, source, url="", model="dsr1", isl=8192)
    day = world.dashboard.runs[source.id].date
    trace_ids = ",".join(map(str, world.dashboard.runs[source.id].traces))
    requests = [
        *(("/benchmarks", {"model": key}, 200) for key in ("dsr1", "kimik3", "minimaxm4")),
        ("/benchmarks", {"model": "dsr1", "runId": source.id, "exactRun": "true"}, 200),
        ("/benchmarks", {"model": "unknown"}, 400),
        ("/benchmarks", {"model": "dsr1", "date": "today"}, 400),
        ("/benchmarks/history", {"model": "dsr1", "isl": 8192, "osl": 1024}, 200),
        ("/benchmarks/history", {"model": "minimaxm4", "benchmarkType": "agentic_traces"}, 200),
        ("/benchmarks/history", {"model": "dsr1"}, 400),
        ("/evaluations", {}, 200),
        ("/availability", {}, 200),
        ("/workflow-info", {"date": day}, 200),
        ("/workflow-info", {}, 400),
        ("/workflow-info/changelogs", {"from": "2026-01-01", "to": day}, 200),
        ("/workflow-info/changelogs", {"from": day, "to": "2026-01-01"}, 400),
        ("/trace-availability", {"ids": trace_ids}, 200),
        ("/trace-availability", {}, 400),
    ]
    validator = Draft202012Validator(document)
    for path, params, status in requests:
        response = client.dashboard(path, **params)
        assert (response.status_code, bool(response.json())) == (status, True), (path, params)
        description = document["paths"][f"/api/v1{path}"]["get"]["responses"][str(status)]
        schema = description["content"]["application/json"]["schema"]
        errors = validator.evolve(schema=schema).iter_errors(response.json())
        assert [f"{error.json_path}: {error.message}" for error in errors] == [], (path, params)
