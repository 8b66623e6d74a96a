"""The input that lowers a snapshot's priority, and the re-run that follows a preemption."""

import json
import shlex
from datetime import UTC, datetime

import pytest

from reingest.git.history import History
from reingest.snapshot.batch import Batch
from reingest.snapshot.workflow import dispatch_inputs
from tests.recoveries import ids
from tests.snapshots import change_main, dispatch_by_hand, followed_up, snapshot

WORKFLOW_PATH = ".github/workflows/e2e-tests.yml"
COMMON_INPUTS = {"generate-cli-command", "test-name", "ref"}


@pytest.mark.parametrize(
    ("sha", "expected_inputs"),
    [
        ("9a496f2990", {"background": "true"}),
        ("80b988cd64^", {"klaud-run": "true"}),
        ("e66d30830b", {"klaud-run": "true", "pr-labels-json": '["ci-patchwork"]'}),
    ],
)
def test_dispatch_inputs_match_the_real_workflow(inferencex_git, sha, expected_inputs):
    commit = History.open(inferencex_git).repo.revparse_single(sha)
    batch = Batch.of_keys([], commit, datetime.now(UTC), smoke=False)
    inputs = dispatch_inputs(batch, "e2e-tests.yml")
    assert {name: inputs[name] for name in inputs.keys() - COMMON_INPUTS} == expected_inputs


def test_snapshot_stops_without_a_priority_input(desk_for):
    desk = desk_for("snapshot")
    change_main(
        desk.world,
        lambda edit: edit.write(
            WORKFLOW_PATH, edit.read(WORKFLOW_PATH).replace("background", "deferred")
        ),
    )
    report = snapshot(desk, accept=["priority-not-lowered"])
    assert (report.outcome, ids(report)) == ("stopped", ["priority-not-lowered"])
    assert desk.counted("writes") == 0

    arguments = shlex.split(report.findings[0].remedy.split("`")[1])
    assert arguments[:4] == ["gh", "workflow", "run", "e2e-tests.yml"]
    inputs = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
    dispatch_by_hand(desk.world, inputs | {"deferred": "true"})
    desk.world.settle()
    assert followed_up(desk) == ["published"]


def test_preempted_snapshot_is_published_at_its_second_attempt(desk_for):
    desk = desk_for("snapshot")
    world = desk.world
    run = world.actions.runs[snapshot(desk).run]
    assert run.event.payload["background"] == "true"
    world.wait(400)
    world.cancel(run)
    world.settle()
    [finding] = snapshot(desk).findings
    assert "preempted" in finding.remedy
    assert f"`gh run rerun {run.id} --failed --repo SemiAnalysisAI/InferenceX`" in finding.remedy

    world.rerun(run)
    world.settle()
    report = snapshot(desk)
    assert (report.outcome, report.attempt) == ("published", 2)
    assert desk.counted("workflow_dispatches") == 1
    [dispatch] = [
        json.loads(exchange.request.body)
        for exchange in world.requests
        if exchange.request.path.endswith("-app/dispatches") and b"payload" in exchange.request.body
    ]
    assert dispatch["client_payload"]["source-run-attempt"] == "2"
