"""A ledger that shows no GPU job means something only if the sandbox starts them when provoked."""

import pytest

from reingest.sandbox.upstream.mixes import M2, MIXES, P1, P2
from reingest.sandbox.world import STRANGER, SWEEP_LABEL

every_mix = pytest.mark.parametrize("mix", MIXES, ids=lambda mix: mix.name)


def touch(edit):
    edit.write("docs/note.md", "A note\n")


def swept(founded, mix):
    """A labelled PR with a good sweep, and a ledger at zero."""
    world = founded(mix).world
    with world.offstage():
        pr = world.open_pr()
        source = world.sweep(pr)
    return world, pr, source


def causes(world):
    world.settle()
    return [(cause.event, cause.actor) for cause in world.ledger.gpu_job_causes]


@every_mix
def test_a_pinned_pr_is_pushed_to_and_merged_without_a_gpu_job(founded, mix):
    world, pr, source = swept(founded, mix)
    world.pin(pr, source)
    world.push(pr, touch)
    world.settle()
    world.merge(pr)
    assert causes(world) == []
    assert source.id in world.dashboard.runs


@every_mix
def test_a_push_without_a_pin_sweeps(founded, mix):
    world, pr, _ = swept(founded, mix)
    world.push(pr, touch)
    assert causes(world) == [("pull_request.synchronize", "contributor")]
    assert world.ledger.gpu_jobs_started == 9


@every_mix
def test_a_strangers_pin_is_ignored(founded, mix):
    world, pr, source = swept(founded, mix)
    world.pin(pr, source, by=STRANGER)
    world.push(pr, touch)
    assert causes(world) == [("pull_request.synchronize", "contributor")]


@pytest.mark.parametrize(("mix", "sweeps"), [(P1, True), (P2, True), (M2, False)])
def test_a_private_members_pin_counts_only_where_permission_is_asked(founded, mix, sweeps):
    world, pr, source = swept(founded, mix)
    world.operator.membership = "private"
    world.pin(pr, source, by=world.operator.login)
    world.push(pr, touch)
    assert bool(causes(world)) == sweeps


@every_mix
def test_a_watched_label_sweeps_despite_a_pin(founded, mix):
    world, pr, source = swept(founded, mix)
    world.pin(pr, source)
    world.label(pr, "documentation")
    assert causes(world) == []
    world.label(pr, "all-evals", by=STRANGER)
    world.settle()
    world.unlabel(pr, "all-evals")
    assert causes(world) == [
        ("pull_request.labeled", "stranger"),
        ("pull_request.unlabeled", "maintainer"),
    ]


@every_mix
def test_leaving_draft_sweeps_under_push_sweep_only(founded, mix):
    world, pr, source = swept(founded, mix)
    world.pin(pr, source)
    world.hub.mark_ready(pr, "maintainer")
    assert causes(world) == [("pull_request.ready_for_review", "maintainer")] * mix.push_sweep


@every_mix
@pytest.mark.parametrize("label", ["evals-only", "agentx-fast"])
def test_a_push_under_a_label_that_skips_the_gate_sweeps(founded, mix, label):
    world, pr, source = swept(founded, mix)
    world.pin(pr, source)
    pr.labels.append(label)
    world.push(pr, touch)
    assert causes(world) == [("pull_request.synchronize", "contributor")]


@every_mix
def test_a_merge_without_a_pin_sweeps_on_main_under_push_sweep_only(founded, mix):
    world, pr, _ = swept(founded, mix)
    world.merge(pr)
    assert causes(world) == [("push", "maintainer")] * mix.push_sweep


@every_mix
def test_an_unlabelled_pr_starts_nothing(founded, mix):
    world, pr, _ = swept(founded, mix)
    world.unlabel(pr, SWEEP_LABEL)
    world.push(pr, touch)
    assert causes(world) == []


def test_a_lagging_lookup_sweeps_a_correct_merge(founded):
    world, pr, source = swept(founded, P1)
    world.pin(pr, source)
    world.faults.lookup_lag = 60
    world.merge(pr)
    world.settle()
    assert [cause.reason for cause in world.ledger.gpu_job_causes] == ["the commit maps to no PR"]


def test_re_running_a_sweep_costs_its_jobs_again_and_replaces_its_artifacts(founded):
    world, _, source = swept(founded, M2)
    earlier = set(source.artifacts)
    world.rerun(source, delete_artifacts=True)
    assert causes(world) == [("rerun", "maintainer")]
    assert source.attempt == 2
    assert earlier.isdisjoint(source.artifacts)


@pytest.mark.parametrize(("verb", "ingested"), [("cancel", True), ("force-cancel", False)])
def test_only_a_forced_cancel_stops_the_bogus_ingest(founded, verb, ingested):
    at = founded(P1)
    merge = at.world.merge(at.world.open_pr())
    at.world.wait(60)
    run = at.world.run_at(merge)
    assert at.api("POST", f"/actions/runs/{run.id}/{verb}").status_code == 202
    assert at.box.ledger()["gpu_jobs_running"] == 9
    at.world.settle()
    assert (run.conclusion, at.box.ledger()["gpu_jobs_running"]) == ("cancelled", 0)
    assert (run.id in at.world.dashboard.runs) == ingested
    assert at.api("POST", f"/actions/runs/{run.id}/{verb}").status_code == 409


def test_a_new_push_cancels_the_sweep_in_progress(founded):
    world = founded(M2).world
    pr = world.open_pr()
    world.label(pr, SWEEP_LABEL)
    world.wait(600)
    first = world.run_at(pr.head)
    world.push(pr, touch, "Tidy up [skip-sweep]")
    world.settle()
    assert first.conclusion == "cancelled"
    assert len(world.ledger.gpu_job_causes) == 1
