"""The model comparison, between two sandboxes of which one stands for the real workflows."""

from contextlib import ExitStack

import pytest

from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.conformance.comparison import compare_runs
from reingest.sandbox.server import Sandbox


@pytest.fixture
def run_lists():
    """The runs of one publication in two sandboxes whose run ids differ."""
    with ExitStack() as stack:
        run_lists = []
        for earlier_pr_count in (0, 1):
            world = stack.enter_context(Sandbox.open(lambda w: w.found(), VirtualClock())).world
            for _ in range(earlier_pr_count):
                world.advance_main()
            first_index = len(world.actions.runs)
            world.publish(world.open_pr())
            run_lists.append(list(world.actions.runs.values())[first_index:])
        yield run_lists


def find_run(runs, file):
    return next(run for run in runs if run.workflow.file == file)


def rename_key(mapping, old_key, new_key):
    items = [(new_key if key == old_key else key, value) for key, value in mapping.items()]
    mapping.clear()
    mapping.update(items)


def test_different_ids_and_additional_step_are_no_difference(run_lists):
    model_runs, real_runs = run_lists
    find_run(real_runs, "merge-ingest.yml").jobs[0].steps["Print a notice"] = "success"
    assert model_runs[0].id != real_runs[0].id
    assert list(compare_runs(model_runs, real_runs)) == []


def test_renamed_step_is_reported(run_lists):
    steps = find_run(run_lists[1], "merge-ingest.yml").jobs[0].steps
    rename_key(steps, "Require sweep reuse", "Require a pin")
    [difference] = compare_runs(*run_lists)
    assert "'Require sweep reuse' does not exist" in difference


def test_reordered_step_is_reported(run_lists):
    steps = find_run(run_lists[1], "merge-ingest.yml").jobs[0].steps
    steps["Upload changelog artifact"] = steps.pop("Upload changelog artifact")
    [difference] = compare_runs(*run_lists)
    assert "'Trigger database ingest' precedes 'Upload changelog artifact'" in difference


def test_renamed_payload_key_is_reported(run_lists):
    payload = find_run(run_lists[1], "ingest-results.yml").event.payload
    rename_key(payload, "source-run-attempt", "source-attempt")
    [difference] = compare_runs(*run_lists)
    assert "'source-attempt': '1'" in difference


def test_payload_with_id_of_another_run_is_reported(run_lists):
    payload = find_run(run_lists[1], "ingest-results.yml").event.payload
    payload["merge-run-id"] = payload["source-run-id"]
    [difference] = compare_runs(*run_lists)
    assert "'merge-run-id': 'run-sweep.yml run 1'" in difference


def test_missing_artifact_key_is_reported(run_lists):
    [artifact] = find_run(run_lists[1], "merge-ingest.yml").artifacts
    del artifact.files["changelog_metadata.json"]["base_ref"]
    [difference] = compare_runs(*run_lists)
    assert "changelog_metadata.json:base_ref" in difference
