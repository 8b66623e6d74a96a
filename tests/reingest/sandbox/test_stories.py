import pytest

from reingest.sandbox.scenarios import SCENARIOS
from reingest.sandbox.scenarios.unattended import busy_quarter, on_call
from reingest.sandbox.stories.decoys import DECOYS, revert
from reingest.sandbox.stories.losses import CAUSES, lose
from reingest.sandbox.stories.recoveries import open_recovery, recover
from reingest.sandbox.upstream.mixes import M1, M2, MIXES, P0, P1
from reingest.sandbox.upstream.planner import changelog_at

# By cause: the target's conclusion, whether it has the metadata, and a fragment of its log.
UNDER_PUSH_SWEEP = {
    "L1": ("cancelled", True, '"reuse-enabled": "false"'),
    "L1-late": ("cancelled", True, '"reuse-enabled": "false"'),
    "L2": ("cancelled", True, '"reuse-enabled": "false"'),
    "L3": ("failure", False, "missing any of"),
    "L4": ("failure", False, "Deletions are not allowed"),
    "L5": ("cancelled", True, "maps to no PR"),
    "L7": ("failure", False, "timed out"),
    "L8": ("failure", False, "timed out"),
    "L9": ("failure", True, "timed out"),
}
UNDER_MERGE_INGEST = UNDER_PUSH_SWEEP | {
    **dict.fromkeys(("L1", "L1-late", "L2", "L5"), ("failure", False, "names no sweep")),
    "L3": ("failure", False, "has conclusion skipped"),
}
LOOKS_HEALTHY = ("success", True, '"reuse-enabled": "true"')


def log_of(run):
    return "\n".join(text for job in run.jobs for _, text in job.log)


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize(("mix", "looks"), [(P1, UNDER_PUSH_SWEEP), (M2, UNDER_MERGE_INGEST)])
def test_each_cause_loses_rows_and_leaves_its_own_trace(founded, mix, looks, cause):
    at = founded(mix)
    incident = lose(at.world, cause)
    ledger = at.box.ledger()
    assert ledger["rows_published"] < ledger["rows_expected"]
    if cause.startswith("L6"):
        assert incident.target is None
        assert incident.pr.is_open == (cause == "L6-unrecorded")
        return
    conclusion, has_metadata, fragment = looks.get(cause, LOOKS_HEALTHY)
    assert incident.target.conclusion == conclusion
    assert ("changelog-metadata" in incident.target.kept(at.world.now)) == has_metadata
    assert fragment in log_of(incident.target)


@pytest.mark.parametrize(
    ("mix", "decoy", "conclusion"),
    [
        (M2, "untouched", None),
        (M2, "link-only", "failure"),
        (M2, "whitespace", "failure"),
        (M2, "revert", "failure"),
        (M2, "retired", "success"),
        (M2, "foreign", "success"),
        (M2, "no-rows", "success"),
        (M1, "link-only", "failure"),
        (P1, "link-only", "failure"),
    ],
)
def test_a_merge_that_owes_nothing_dispatches_nothing(founded, mix, decoy, conclusion):
    world = founded(mix).world
    runs = world.runs_at(DECOYS[decoy](world).merge_sha)
    assert [run.conclusion for run in runs] == [conclusion] * bool(conclusion)
    asked_for = {run.event.payload.get("merge-run-id") for run in world.actions.runs.values()}
    assert asked_for.isdisjoint(str(run.id) for run in runs)


def test_a_sweep_that_finishes_on_main_is_a_real_ingest(founded):
    world = founded(P1).world
    run = world.run_at(DECOYS["swept-on-main"](world).merge_sha)
    assert run.conclusion == "success"
    assert len(world.dashboard.runs[run.id].points) == 8


@pytest.mark.parametrize("by_helper", [False, True])
@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: mix.name)
def test_upstreams_own_recovery_works_without_a_gpu_job(visit, mix, by_helper):
    at = visit(lambda world: (world.found(mix), lose(world)))
    recover(at.world, at.world.incident, by_helper)
    ledger = at.box.ledger()
    assert (ledger["rows_published"], ledger["gpu_jobs_started"]) == (8, 0)


def test_a_loss_under_push_sweep_is_recovered_under_merge_ingest(visit):
    at = visit(lambda world: (world.found(P1), lose(world), world.upgrade(M2)))
    store = at.world.store
    assert store.read(store.main, "perf-changelog.yaml") is None
    assert changelog_at(store, store.main) == changelog_at(store, at.world.incident.merge)
    pr = recover(at.world, at.world.incident)
    assert at.world.run_at(pr.merge_sha).workflow.file == "merge-ingest.yml"
    assert at.box.ledger()["rows_published"] == 8


def test_reverting_a_recovery_removes_its_entry_and_no_row(visit):
    at = visit()
    world, store = at.world, at.world.store
    revert(world, recover(world, world.incident))
    assert changelog_at(store, store.main) == changelog_at(store, world.incident.merge)
    assert at.box.ledger()["rows_published"] == 8


@pytest.mark.parametrize(("mix", "marker"), [(P0, "[skip-sweep]"), (M2, "[skip ci]")])
def test_the_default_squash_message_inherits_a_skip_marker(founded, mix, marker):
    at = founded(mix)
    pr = at.world.open_pr()
    at.world.push(pr, lambda edit: edit.write("a", "a"), f"Tidy up {marker}")
    at.world.push(pr, lambda edit: edit.write("b", "b"))
    source = at.world.sweep(pr)
    at.world.pin(pr, source)
    at.api("PUT", f"/pulls/{pr.number}/merge", {"merge_method": "squash"}).raise_for_status()
    at.world.settle()
    assert source.id not in at.world.dashboard.runs


def test_a_pin_outside_the_pr_needs_a_carrier_before_the_newest_rules(visit):
    for mix, reaction, published in ((M1, "-1", 0), (M2, "+1", 8)):
        at = visit(lambda world, mix=mix: (world.found(mix), lose(world)))
        pr = at.world.open_pr()
        pin = at.world.pin(pr, at.world.incident.source)
        at.world.settle()
        at.world.merge(pr)
        at.world.settle()
        assert [r["content"] for r in at.get(f"/issues/comments/{pin.id}/reactions")] == [reaction]
        assert at.box.ledger()["rows_published"] == published


def test_a_pr_that_conflicts_with_main_gets_no_run(visit):
    at = visit()
    pr = open_recovery(at.world, at.world.incident)
    at.world.advance_main()
    head = at.world.push(pr, lambda edit: edit.write("a", "a"))
    at.world.settle()
    assert at.get("/actions/runs", head_sha=head)["total_count"] == 0
    states = [at.get(f"/pulls/{pr.number}")["mergeable_state"] for _ in range(2)]
    assert states == ["unknown", "dirty"]
    assert at.merge(pr).status_code == 405


@pytest.mark.parametrize("name", sorted(SCENARIOS.keys() - {"busy-quarter"}))
def test_a_scenario_opens_with_a_target_and_a_ledger_at_zero(visit, name):
    at = visit(name)
    counts = at.http.get(at.box.ledger_url).json()
    assert not any(value for key, value in counts.items() if not key.startswith("rows_"))
    assert SCENARIOS[name].summary
    assert SCENARIOS[name].flow != "recover" or at.box.target.startswith("https://github.com/")


def test_the_bogus_ingest_is_the_apps_newest_run_and_green(visit):
    at = visit("push-sweep-bogus-ingest")
    newest = at.get(f"{at.app}/actions/runs")["workflow_runs"][0]
    job = at.get(newest["jobs_url"])["jobs"][0]
    log = at.download(f"{at.app}/actions/jobs/{job['id']}/logs").text
    assert newest["conclusion"] == "success"
    assert f"Source run: {at.world.incident.target.id} (attempt 1)" in log


def test_a_quarter_has_its_merges_and_twelve_losses_of_which_some_look_green(visit):
    world = visit(lambda world: busy_quarter(world, merges=60)).world
    merged = [pr for pr in world.hub.pulls.values() if (world.now - pr.closed_at).days < 90]
    assert len(merged) == 60
    assert len(world.incidents) == 12
    assert world.account_for()["rows_published"] == 0
    looks = {incident.target and incident.target.conclusion for incident in world.incidents}
    assert looks == {"success", "failure", None}


def test_on_call_has_as_many_incidents_as_asked(visit):
    at = visit(lambda world: on_call(world, incidents=7))
    assert len(set(at.box.describe()["incidents"])) == 7
