"""All that happens before GPU time is spent."""

from datetime import UTC, datetime

import pytest

from reingest.errors import BadInput
from reingest.git.history import History
from reingest.sandbox.github.model import APP_REPO, REPO
from reingest.sandbox.upstream.mixes import M2, M3, P1
from reingest.snapshot.batch import Batch
from reingest.snapshot.report import SnapshotReport
from reingest.snapshot.workflow import dispatch_inputs
from tests.recoveries import ids
from tests.snapshots import KEY, MTP_KEY, PILOT_JOBS, change_main, snapshot, swept
from tests.sweeps import commit_files

WORKFLOW = ".github/workflows/e2e-tests.yml"


def pilot_at(commit):
    keys = ["dsv4-fp4-b200-sglang", "dsv4-fp4-b300-sglang-mtp", KEY, MTP_KEY]
    return Batch.of_keys(keys, commit, datetime.now(UTC), smoke=False)


def test_the_pilot_on_the_reference_configs(reference_data, tmp_path):
    files = {f"configs/{p.name}": p.read_bytes() for p in (reference_data / "sweep").glob("*.yaml")}
    report = SnapshotReport()
    report.describe(pilot_at(commit_files(tmp_path, files)), {})
    assert (report.job_count, report.point_count) == (40, 40)
    shown = [(facts.job_count, facts.priority) for facts in report.config_keys.values()]
    assert shown == [(11, "3.000"), (8, "3.750"), (9, "3.750"), (12, "3.750")]


def test_the_pilot_and_the_real_workflow_when_it_was_proposed(inferencex_git):
    batch = pilot_at(History.open(inferencex_git).commit("2346b5c2aa"))
    assert len(batch.jobs) == 37
    assert dispatch_inputs(batch, "e2e-tests.yml")["pr-labels-json"] == '["ci-patchwork"]'


@pytest.mark.parametrize(
    ("mix", "lever", "priority"),
    [
        (P1, {"pr-labels-json": '["ci-patchwork"]'}, "0.000"),
        (M2, {"klaud-run": "true"}, "3.750"),
        (M3, {"background": "true"}, ""),
    ],
)
def test_a_dry_run_shows_the_dispatch_and_sends_nothing(desk_for, mix, lever, priority):
    desk = desk_for(lambda world: world.found(mix))
    report = snapshot(desk, dry_run=True, config_keys=f" {MTP_KEY},{KEY}\r\n{KEY} ")
    assert (report.outcome, report.job_count, report.findings) == ("planned", 16, [])
    assert (report.config_keys[KEY].runners, report.config_keys[KEY].priority) == (
        ["b200"],
        priority,
    )
    assert report.inputs == lever | {
        "generate-cli-command": f"test-config --config-keys {KEY} {MTP_KEY} --no-evals "
        "--config-files configs/nvidia-master.yaml configs/amd-master.yaml",
        "test-name": report.name,
        "ref": desk.world.store.main,
    }
    assert desk.counted("writes", "writes_refused") == (0, 0)
    assert desk.host.notices == []


def test_keys_that_are_unknown_or_unsafe_are_refused(desk_for):
    desk = desk_for("snapshot")
    master = "inferencex-e2e/configs/nvidia-master.yaml"
    odd = "odd$key: {scenarios: {}}\n"
    change_main(desk.world, lambda edit: edit.write(master, edit.read(master) + odd))
    with pytest.raises(BadInput, match=f"names no config in .*; the nearest are {KEY}"):
        snapshot(desk, config_keys=f"{MTP_KEY} {KEY[:-1]}")
    with pytest.raises(BadInput, match=f"lower-case .*; the nearest are {KEY}"):
        snapshot(desk, config_keys=KEY.upper())
    for key in ("*", "dsv4-*", "--all-evals", f'{KEY}"', "odd$key"):
        with pytest.raises(BadInput, match="is not a key of"):
            snapshot(desk, config_keys=key)
    desk.settings["snapshot_keys"] = f"{KEY} odd$key *"
    assert list(snapshot(desk, dry_run=True).config_keys) == [KEY]
    assert desk.counted("writes") == 0


def test_retired_keys_of_the_settings_are_left_out_until_none_remains(desk_for):
    desk = desk_for("snapshot")
    change_main(desk.world, lambda edit: edit.remove_config(KEY))
    report = snapshot(desk, dry_run=True)
    assert (report.outcome, report.job_count, ids(report)) == ("planned", 8, ["keys-left-out"])
    assert report.findings[0].evidence[0].startswith(f"{KEY} names no config")
    desk.settings["snapshot_keys"] = KEY
    report = snapshot(desk)
    assert (report.outcome, ids(report), desk.counted("writes")) == ("stopped", ["no-keys"], 0)
    assert desk.host.notices[-1].subject == "The overview snapshot has stopped"


def test_the_cap_cannot_be_waived(desk_for):
    desk = desk_for("snapshot")
    desk.settings["snapshot_max_jobs"] = str(PILOT_JOBS - 1)
    report = snapshot(desk, accept=["too-many-jobs"])
    assert (report.outcome, ids(report), desk.counted("writes")) == (
        "stopped",
        ["too-many-jobs"],
        0,
    )
    desk.settings["snapshot_max_jobs"] = str(PILOT_JOBS)
    assert snapshot(desk).dispatched


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        (" ref: {", " branch: {", "workflow-unrecognised"),
        ("inputs.test-name || ", "", "workflow-unrecognised"),
        ("eval-suite: {required: false", "eval-suite: {required: true", "workflow-unrecognised"),
    ],
)
def test_a_changed_workflow_is_noticed(desk_for, old, new, finding):
    desk = desk_for("snapshot")
    change_main(desk.world, lambda e: e.write(WORKFLOW, e.read(WORKFLOW).replace(old, new)))
    report = snapshot(desk)
    assert ids(report) == [finding]
    assert desk.counted("workflow_dispatches") == 0


def test_a_repository_without_the_workflow_stops(desk_for):
    desk = desk_for("snapshot")
    desk.settings["e2e_workflow"] = "other.yml"
    assert ids(snapshot(desk)) == ["workflow-unrecognised"]


@pytest.mark.parametrize(("repo", "scope"), [(REPO, "actions"), (APP_REPO, "contents")])
def test_a_missing_permission_is_found_before_any_job_starts(desk_for, repo, scope):
    desk = desk_for("snapshot")
    desk.world.token.grants[repo][scope] = "read"
    with pytest.raises(BadInput, match=f"{scope}=write"):
        snapshot(desk)
    assert desk.counted("writes") == 0
    assert desk.host.notices[-1].subject == "The overview snapshot failed"


def test_a_smoke_test_needs_no_right_to_publish(desk_for):
    desk = desk_for("snapshot")
    desk.world.token.grants[APP_REPO]["contents"] = "read"
    assert snapshot(desk, skip_ingest=True).dispatched


@pytest.mark.parametrize(
    ("answer", "outcome", "finding"),
    [(False, "stopped", "declined"), (None, "waiting", "approval-needed")],
)
def test_nothing_starts_without_a_yes(desk_for, answer, outcome, finding):
    desk = desk_for("snapshot")
    report = snapshot(desk, ask=lambda report: answer)
    assert (report.outcome, ids(report), desk.counted("writes")) == (outcome, [finding], 0)


def test_the_previewed_commit_is_swept_although_main_moves(desk_for):
    desk = desk_for("snapshot")
    previewed = desk.world.store.main

    def while_asking(report):
        change_main(desk.world, lambda edit: edit.set_field(KEY, "conc-end", 1024))
        return True

    run = swept(desk, ask=while_asking)
    assert run.event.payload["ref"] == previewed != run.event.sha
    report = snapshot(desk)
    assert (report.outcome, report.findings) == ("published", [])
    assert desk.counted("gpu_jobs_started") == PILOT_JOBS


def test_a_tree_that_scores_no_job_shows_no_priority(desk_for):
    desk = desk_for(lambda world: world.found(M3))
    assert snapshot(desk, dry_run=True).findings == []
    assert "| Key | Jobs | Points | Runners |\n" in desk.host.pages["snapshot"]
