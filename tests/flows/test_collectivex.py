import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from prefect import resume_flow_run
from prefect.variables import Variable

from blocks import collectivex as block
from flows.collectivex import collectivex
from reingest.documents.yaml import load_yaml
from tasks.runtime.deployments import definition_file
from tests.collectivex import CASES, FIRST_ID, MORI, SWAP, measured, statuses

pytest_plugins = ["tests.collectivex"]
pytestmark = pytest.mark.slow

URL = "REINGEST_COLLECTIVEX_DATABASE_URL"


def scheduled_parameters():
    deployments = load_yaml(definition_file().read_bytes(), "prefect.yaml")["deployments"]
    [scheduled] = [d for d in deployments if "collectivex" in d["entrypoint"] and "schedules" in d]
    return scheduled["parameters"]


def as_a_worker(desk, monkeypatch):
    """The secrets are in the block, and the rest is in the environment."""
    secrets = {name: value for name, value in desk.env.items() if "COLLECTIVEX" in name}
    block.save({name.removeprefix("REINGEST_").lower(): value for name, value in secrets.items()})
    for name in desk.env.keys() - secrets.keys():
        monkeypatch.setenv(name, desk.env[name])
    monkeypatch.setenv("REINGEST_HOME", str(desk.home))
    monkeypatch.setenv("REINGEST_PATIENCE", "0.001")
    monkeypatch.setattr("tasks.runtime.collectivex.SECONDS_BETWEEN_LOOKS", 1)
    desk.commit(CASES | measured(MORI))
    desk.commit(measured(SWAP))


def test_the_schedule_does_nothing_until_there_is_a_database(prefect_server):
    assert collectivex(**scheduled_parameters(), return_state=True).name == "Nothing owed"


def test_a_deletion_that_the_first_release_kept_in_prefect_holds(prefect_server, desk, monkeypatch):
    as_a_worker(desk, monkeypatch)
    name = f"reingest-collectivex-embedded-deleted-{FIRST_ID + 100}"
    Variable.set(name, desk.world.store.main)
    collectivex(**scheduled_parameters())
    Variable.unset(name)
    collectivex(backfill=True)
    assert desk.stored() == [0]


def test_the_schedule_stores_new_commits_but_no_deleted_run_and_records_no_secret(
    prefect_server, postgres_desk, postgres, monkeypatch
):
    desk = postgres_desk
    as_a_worker(desk, monkeypatch)
    collectivex(return_state=True)
    collectivex(delete_run=str(FIRST_ID + 100), yes=True, return_state=True)
    state = collectivex(**scheduled_parameters(), return_state=True)
    assert (state.name, desk.stored(), len(desk.purges)) == ("Published", [0], 3)
    kinds = ("flow_runs", "task_runs", "logs", "artifacts", "variables")
    recorded = json.dumps([prefect_server.request("POST", f"/{k}/filter").json() for k in kinds])
    assert "1 commit stored" in recorded
    assert postgres.password not in recorded
    assert desk.env["REINGEST_COLLECTIVEX_PURGE_SECRET"] not in recorded


def test_a_deployment_asks_in_prefect_before_it_removes(prefect_server, desk, monkeypatch):
    as_a_worker(desk, monkeypatch)
    desk.run(backfill=True)
    paused = {"flow_runs": {"state": {"name": {"any_": ["Paused"]}}}}
    with ThreadPoolExecutor() as pool:
        run = pool.submit(
            copy_context().run, collectivex, delete_run=str(FIRST_ID), return_state=True
        )
        page = None
        while not page and not run.done():
            time.sleep(0.1)
            for waiting in prefect_server.request("POST", "/flow_runs/filter", json=paused).json():
                inputs = f"/flow_runs/{waiting['id']}/input/filter"
                found = prefect_server.request("POST", inputs, json={"prefix": "", "limit": 9})
                page = next((i["value"] for i in found.json() if "description" in i["key"]), None)
        assert (f"run {FIRST_ID}" in page, desk.stored()) == (True, [0, 100])
        resume_flow_run(waiting["id"], {"decision": "remove"})
        assert (run.result().name, desk.stored()) == ("Published", [100])


def test_a_question_that_nobody_answers_removes_nothing(prefect_server, desk, monkeypatch):
    as_a_worker(desk, monkeypatch)
    desk.run()
    monkeypatch.setattr("tasks.runtime.collectivex.SECONDS_TO_ANSWER", 1)
    state = collectivex(delete_run=str(FIRST_ID + 100), return_state=True)
    assert ("never resumed" in state.message, desk.stored()) == (True, [100])


def test_embedded_keeps_away_from_the_configured_database(run_flow, desk, monkeypatch):
    as_a_worker(desk, monkeypatch)
    report = run_flow(desk.services(), collectivex, backfill=True, embedded=True)
    assert (statuses(report), desk.purges) == (["stored", "stored"], [])
    assert (desk.home / "collectivex.db").exists()
    assert not list(desk.world.store.path.parent.glob("*.db"))


def test_a_variable_wins_over_the_block_and_saving_keeps_other_fields(prefect_server, monkeypatch):
    block.save({"collectivex_database_url": ' "postgresql://one" \n'})
    block.save({"collectivex_purge_secret": "open-sesame"})
    assert block.load().url == "postgresql://one"
    monkeypatch.setenv(URL, "postgresql://two")
    access = block.load()
    assert access.url == "postgresql://two"
    assert access.collectivex_purge_secret.get_secret_value() == "open-sesame"
