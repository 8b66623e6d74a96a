"""Pending attempts, migrations, timeouts, and single rows that are missing or altered."""

import pytest

from reingest.sandbox.stories import stored_rows
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY


@pytest.fixture
def client(visit):
    return visit(lambda world: world.found(keys=[FIXED_KEY, AGENTIC_KEY]))


def list_rows(client, model="dsr1", **params):
    return client.dashboard("/benchmarks", model=model, **params).raise_for_status().json()


def count_rows(client, source, model="dsr1", **params):
    rows = list_rows(client, model, **params)
    return sum(row["github_run_id"] == str(source.id) for row in rows)


def count_evals(client, source):
    return sum(row["run_url"] == source.url for row in client.dashboard("/evaluations").json())


def list_traced_concurrencies(client):
    rows = list_rows(client, "kimik3")
    ids = ",".join(row["id"] for row in rows)
    availability = client.dashboard("/trace-availability", ids=ids).json()
    return [row["conc"] for row in rows if row["id"] in availability]


def list_unsuccessful_steps(app_run):
    steps = app_run.jobs[0].steps.items()
    return [(name, result) for name, result in steps if result not in ("success", "skipped")]


@pytest.mark.parametrize(
    ("cause", "conclusion", "steps", "eval_count"),
    [
        ("L11-pending", "failure", [("Check database writes", "failure")], 1),
        ("L11-timeout", "cancelled", [("Ingest results to DB", "cancelled")], 0),
        ("L13-pending", "success", [], 1),
    ],
)
def test_pending_attempt_is_displayed_after_repeated_ingest(
    client, cause, conclusion, steps, eval_count
):
    world, previous_rows = client.world, list_rows(client)
    source = lose(world, cause).source
    app_run = world.app_runs[-1]
    assert (app_run.conclusion, list_unsuccessful_steps(app_run)) == (conclusion, steps)
    assert list_rows(client) == previous_rows
    assert count_rows(client, source, runId=source.id, exactRun="true") == 8
    assert count_evals(client, source) == eval_count
    world.rerun(app_run)
    world.settle()
    assert (count_rows(client, source), count_evals(client, source)) == (8, 1)


def test_availability_omits_pending_attempt(client):
    world, availability = client.world, client.dashboard("/availability").json()
    incident = lose(world, "L11-pending", "dsv4-fp4-b200-sglang")
    assert client.dashboard("/availability").json() == availability
    world.ingest(incident.source, incident.target)
    rows = client.dashboard("/availability").json()
    assert [row["isl"] for row in rows if row["model"] == "dsv4"] == [1024, 8192]


def test_cancel_during_ingest_step_leaves_attempt_pending(client):
    world = client.world
    source = lose(world, "L10").source
    app_run = world.ingest(source, world.incident.target, "staging")
    app_run.event.payload["database-target"] = "production"
    world.rerun(app_run)
    while not app_run.jobs or not app_run.jobs[0].steps["Prepare artifacts from InferenceX"]:
        world.wait(0.5)
    world.cancel(app_run)
    world.settle()
    assert list_unsuccessful_steps(app_run) == [("Ingest results to DB", "cancelled")]
    assert count_rows(client, source) == 0
    assert count_rows(client, source, runId=source.id, exactRun="true") == 8
    assert "Could not ingest" in world.incident.pr.comments[-1].body


def test_failed_repeat_keeps_attempt_displayed_and_pending_attempt_keeps_earlier_one(client):
    world = client.world
    pr = world.open_pr()
    source = world.publish(pr)
    world.faults.failed_writes = 2
    world.ingest(source, world.run_at(pr.merge_sha))
    assert count_rows(client, source) == 8
    world.rerun(source)
    world.settle()
    world.ingest(source, world.run_at(pr.merge_sha))
    stored = list_rows(client, runId=source.id, exactRun="true")
    assert {row["github_run_attempt"] for row in stored} == {2}
    assert {row["github_run_attempt"] for row in list_rows(client)} == {1}
    assert count_rows(client, source) == 8


def test_unapplied_migration_fails_every_ingest_before_download(client):
    world = client.world
    source = lose(world, "L11-migration").source
    app_run = world.app_runs[-1]
    world.rerun(app_run)
    world.settle()
    assert list_unsuccessful_steps(app_run) == [("Check pending migrations", "failure")]
    assert app_run.jobs[0].steps["Prepare artifacts from InferenceX"] == "skipped"
    assert any("038_add_column.sql" in text for _, text in app_run.jobs[0].log)
    world.apply_migrations()
    world.rerun(app_run)
    world.settle()
    assert count_rows(client, source) == 8


def test_source_attempt_without_conclusion_fails_ingest(client):
    world = client.world
    incident = lose(world, "L10")
    world.rerun(incident.source)
    app_run = world.ingest(incident.source, incident.target)
    assert list_unsuccessful_steps(app_run) == [("Ingest results to DB", "failure")]
    assert incident.source.id not in world.dashboard.runs


def test_warmup_timeout_cancels_run_after_successful_callback(client):
    world = client.world
    world.faults.warmup_timeouts = 1
    pr = world.open_pr()
    source = world.publish(pr)
    app_run = world.app_runs[-1]
    assert app_run.conclusion == "cancelled"
    assert list_unsuccessful_steps(app_run) == [("Prepare large AgentX results", "cancelled")]
    assert "Ingested into" in pr.comments[-1].body
    assert count_rows(client, source) == 8


def test_row_with_invalid_power_is_withheld(client):
    client.world.faults.invalid_power_rows = 1
    source = client.world.publish(client.world.open_pr())
    assert client.world.app_runs[-1].conclusion == "success"
    assert (len(list_rows(client)), count_rows(client, source)) == (7, 7)


def test_single_loss_causes_affect_one_item(client):
    world = client.world
    assert count_rows(client, lose(world, "L13-one-row").source) == 7
    assert count_evals(client, lose(world, "L13-one-eval").source) == 0
    lose(world, "L13-one-trace")
    assert list_traced_concurrencies(client) == [8, 16, 32]
    incident = lose(world, "L13-one-value")
    altered = [row["metrics"]["tput_per_gpu"] for row in list_rows(client)]
    world.ingest(incident.source, incident.target)
    repaired = [row["metrics"]["tput_per_gpu"] for row in list_rows(client)]
    assert sorted(a / b for a, b in zip(altered, repaired, strict=True)) == [0.5] + [1] * 7


def test_verbs_change_one_stored_item(client):
    world = client.world
    source = world.publish(world.open_pr(FIXED_KEY, AGENTIC_KEY))
    rows, eval_count = list_rows(client), count_evals(client, source)
    stored_rows.drop_row(world, source, isl=1024, conc=4)
    stored_rows.alter_value(world, source, isl=8192, conc=4)
    stored_rows.drop_eval(world, source)
    stored_rows.drop_trace(world, source, conc=16)
    rows[1]["metrics"]["tput_per_gpu"] /= 2
    assert list_rows(client) == rows[1:]
    assert count_evals(client, source) == eval_count - 1
    assert list_traced_concurrencies(client) == [4, 8, 32]


def test_external_run_replaces_curve(client):
    source = client.world.publish(client.world.open_pr())
    stored_rows.store_external_run(client.world, source, isl=1024)
    rows = [row for row in list_rows(client) if row["isl"] == 1024]
    assert {(row["run_url"], row["github_run_id"]) for row in rows} == {
        (stored_rows.EXTERNAL_PAGE_URL, None)
    }
    assert list_rows(client, runId=-1, exactRun="true") == rows


@pytest.mark.parametrize(("model", "row_count"), [("kimik3.1", 8), ("kimik3", 4)])
def test_drafter_graphs_split_agentic_curve(client, model, row_count):
    for spec in ("mtp", "draft"):
        client.world.advance_main(f"{model}-fp4-b300-vllm-{spec}-agentic")
    assert len(list_rows(client, model)) == row_count


def test_model_parameter_accepts_name_key_and_slug(client):
    rows = list_rows(client, "DeepSeek-R1-0528")
    assert len(rows) == 8
    assert list_rows(client, "DSR1") == list_rows(client, "deepseek-r1") == rows


@pytest.mark.parametrize(
    ("path", "params", "message"),
    [
        ("/benchmarks", {"model": "dsr1", "date": "2026-02-30"}, "Invalid date"),
        ("/benchmarks", {"model": "dsr1", "runId": "0"}, "runId must be"),
        ("/benchmarks", {"model": "dsr1", "exactRun": "true"}, "requires runId"),
        ("/benchmarks", {"model": "dsr1", "exactRun": "1"}, "true or false"),
        ("/workflow-info", {"date": "today"}, "Invalid date"),
        ("/trace-availability", {"ids": ",".join(map(str, range(1, 502)))}, "max 500"),
    ],
)
def test_invalid_parameters_get_400(client, path, params, message):
    response = client.dashboard(path, **params)
    assert response.status_code == 400
    assert message in response.json()["error"]
