import pytest

from flows.preflight import run_preflight as preflight
from reingest.cli.preflight import format_preflight
from reingest.errors import BadInput
from reingest.findings import blocking
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.stories.recoveries import open_recovery
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, MULTI_NODE_KEY, OTHER_KEY
from reingest.sandbox.upstream.mixes import M1, M2, M3, P1
from tests.awkward.texts import AWKWARD_LINES, ESCAPES, Rendered, assert_inert, commands
from tests.recoveries import ids

QUIET = "Follow up [skip-sweep]"


class Bench:
    """One open PR."""

    def __init__(self, desk, *keys, **fields):
        self.desk, self.world = desk, desk.world
        self.pr = self.world.open_pr(*keys, fields=fields)

    def sweep_and_pin(self):
        run = self.world.sweep(self.pr)
        self.world.pin(self.pr, run)
        return run

    def check(self, *accepted):
        self.world.settle()
        with self.desk.services() as services:
            result = preflight(services, self.pr.url, frozenset(accepted))
        assert self.desk.counted("writes") == 0
        return result

    def merge_publishes(self, message=None):
        """The run whose results reach the dashboard without GPU work, if any do."""
        known, jobs = set(self.world.dashboard.runs), self.desk.counted("gpu_jobs_started")
        self.world.merge(self.pr, message=message)
        self.world.settle()
        swept_again = self.desk.counted("gpu_jobs_started") > jobs
        return None if swept_again else next(iter(set(self.world.dashboard.runs) - known), None)


@pytest.fixture
def bench(desk_for):
    def open_one(*keys, mix=M2, **fields):
        return Bench(desk_for(lambda world: world.found(mix)), *keys, **fields)

    return open_one


def stops(result):
    return [finding.id for finding in blocking(result.findings)]


@pytest.mark.parametrize("mix", [P1, M1, M2, M3], ids=lambda mix: mix.name)
def test_the_printed_comment_saves_the_ingest(bench, mix):
    b = bench(mix=mix)
    run = b.world.sweep(b.pr)
    result = b.check()
    assert (result.outcome, ids(result)) == ("stopped", ["no-pin"])
    assert ("start a full sweep" in result.findings[0].message) == mix.push_sweep

    b.world.comment(b.pr, result.comment, "maintainer")
    result = b.check()
    assert (result.outcome, result.findings, result.comment) == ("ready", [], "")
    # An empty message is that of upstream's merge script, which adds any required trailers.
    assert result.source_run == run.id == b.merge_publishes(message="")


def pin_by_a_stranger(b):
    b.world.pin(b.pr, b.world.sweep(b.pr), by="stranger")


def expired(b):
    b.world.expire(b.sweep_and_pin())


def no_such_run(b):
    b.world.sweep(b.pr)
    b.world.comment(b.pr, "/reuse-sweep-run 404", "maintainer")


def gate_only_run(b):
    b.sweep_and_pin()
    b.world.push(b.pr, lambda edit: edit.write("notes.md", "Note"))
    b.world.settle()
    b.world.pin(b.pr, b.world.run_at(b.pr.head))


def bare_command_without_a_sweep(b):
    b.world.pin(b.pr, None)


def forbidding_label(b):
    b.sweep_and_pin()
    b.pr.labels.append("agentx-fast")


def label_removed(b):
    b.sweep_and_pin()
    b.pr.labels.clear()


def title_skips_ci(b):
    b.sweep_and_pin()
    b.pr.title += " [Skip CI]"


def commit_skips_ci(b):
    b.sweep_and_pin()
    b.world.push(b.pr, lambda edit: edit.write("notes.md", "Note"), "Note [ci skip]")


def old_entry_edited(b):
    b.sweep_and_pin()
    b.world.push(b.pr, lambda edit: edit.relink_first_entry())


def rebased(b):
    b.sweep_and_pin()
    store = b.world.store
    again = store.commit(store.edit(b.pr.head, {}), [store.main], QUIET, "contributor", b.world.now)
    b.world.hub.push(b.pr.branch, again, "contributor")


@pytest.mark.parametrize(
    ("mix", "mishap", "expected", "has_comment"),
    [
        (M2, pin_by_a_stranger, ["no-pin"], True),
        (P1, pin_by_a_stranger, ["no-pin"], True),
        (M2, expired, ["artifacts-expired"], False),
        (M2, no_such_run, ["pin-without-run"], True),
        (M2, gate_only_run, ["source-empty"], True),
        (M2, bare_command_without_a_sweep, ["pin-without-run"], False),
        (M2, forbidding_label, ["label-forbids-reuse"], False),
        (P1, label_removed, ["label-needed"], False),
        (M2, title_skips_ci, ["merge-skips-ci"], False),
        (M2, commit_skips_ci, ["commit-skips-ci"], False),
        (M2, old_entry_edited, ["changelog-rejected"], False),
        (M1, rebased, ["source-rebased", "source-not-listed"], False),
    ],
)
def test_stops_where_the_merge_really_loses_the_ingest(bench, mix, mishap, expected, has_comment):
    b = bench(mix=mix)
    mishap(b)
    result = b.check()
    assert (result.outcome, stops(result)) == ("stopped", expected)
    assert bool(result.comment) == has_comment
    assert ("pin-ignored" in ids(result)) == (mishap is pin_by_a_stranger)
    assert b.merge_publishes() is None


def test_no_label_is_needed_under_merge_ingest(bench):
    b = bench()
    label_removed(b)
    result = b.check()
    assert result.sweep.label_change == "adding full-sweep-enabled"
    assert result.source_run == b.merge_publishes()
    assert result.outcome == "ready"


def test_a_bare_command_is_judged_by_the_run_that_upstream_picks(bench):
    b = bench()
    b.world.sweep(b.pr)
    b.world.faults.resultless_gpu_jobs = 2
    partial = b.world.sweep(b.pr)
    b.world.pin(b.pr, None)
    result = b.check()
    assert stops(result) == ["partial-coverage"]
    assert result.comment not in ("", f"/reuse-sweep-run {partial.id}")
    assert result.source_run == partial.id == b.merge_publishes()


def test_a_gap_in_a_new_curve_only_warns_and_a_fuller_run_is_offered(bench):
    b = bench("dsr1-fp8-h200-vllm")
    full = b.world.sweep(b.pr)
    b.world.faults.resultless_gpu_jobs = 1
    b.sweep_and_pin()
    result = b.check()
    assert (result.outcome, ids(result)) == ("ready", ["points-missing"])
    assert result.comment == f"/reuse-sweep-run {full.id}"


def test_a_gap_stops_when_the_dashboard_cannot_be_asked(bench):
    b = bench()
    b.world.faults.resultless_gpu_jobs = 1
    b.sweep_and_pin()
    b.desk.settings["model_names"] = "dsr1=Unheard-Of"
    assert stops(b.check()) == ["curves-unknown"]


def test_drift_stops_until_it_is_accepted_or_swept(bench):
    b = bench()
    b.sweep_and_pin()
    b.world.push(b.pr, lambda edit: edit.retune(FIXED_KEY), "Retune")
    result = b.check()
    assert (stops(result), result.comment) == (["drift-changed"], "")
    assert b.check("drift-changed").outcome == "ready"
    newer = b.world.sweep(b.pr)
    assert b.check().comment == f"/reuse-sweep-run {newer.id}"


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
def test_drift_from_main_is_foretold_for_a_head_that_was_swept(bench, mix):
    b = bench(mix=mix)
    b.sweep_and_pin()
    b.world.merge(b.world.propose("Retune another", lambda edit: edit.retune(OTHER_KEY)))
    assert b.check().findings == []
    b.world.merge(b.world.propose("Retune", lambda edit: edit.retune(FIXED_KEY)))
    result = b.check()
    assert (result.outcome, ids(result)) == ("ready", ["drift-from-main"])


def test_awkward_text_stays_text(bench, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    b = bench()
    b.sweep_and_pin()
    b.pr.title = AWKWARD_LINES
    b.pr.labels.append(AWKWARD_LINES)
    shown = format_preflight(b.check())
    [page] = b.desk.host.pages.values()
    assert shown.count("<img src=x>") == Rendered(page).prose.count("<img src=x>") == 2
    assert not ESCAPES.search(shown)
    assert "666" not in commands(shown)
    assert_inert(page)


def test_a_failed_sweep_is_not_offered_and_no_recovery_is_advised(bench):
    b = bench()
    b.world.faults.failing_gpu_jobs = 1
    b.world.sweep(b.pr)
    result = b.check()
    assert (stops(result), result.comment) == (["no-pin", "source-not-successful"], "")
    assert "recover" not in " ".join(finding.remedy for finding in result.findings)


def test_a_pr_behind_the_changelog_gets_no_run_and_its_pin_is_still_judged(bench):
    b = bench()
    run = b.sweep_and_pin()
    b.world.advance_main()
    result = b.check()
    assert (result.outcome, ids(result), result.source_run) == (
        "stopped",
        ["merge-conflict"],
        run.id,
    )
    assert result.headline.startswith(f"Run {run.id} is pinned, but PR {b.pr.number} conflicts")
    assert str(result.sweep.on_push) == "No sweep: no run starts, as the PR has conflicts."
    assert result.sweep.changelog.result == "failure"
    b.world.merge_main_into(b.pr)
    assert (b.check().findings, b.merge_publishes()) == ([], run.id)


def test_configs_come_from_the_merge_with_the_base_branch(bench):
    b = bench(OTHER_KEY)
    b.world.merge(b.world.propose("Drop", lambda edit: edit.remove_config(FIXED_KEY)))
    b.world.push(
        b.pr,
        lambda edit: edit.replace_in_changelog(
            f"- {OTHER_KEY}\n  description:\n    - Update {OTHER_KEY}",
            f"- {FIXED_KEY}\n  description:\n    - Update",
        ),
    )
    result = b.check()
    assert stops(result) == ["changelog-rejected"]
    assert result.sweep.on_push.check_changelog == "failure"


@pytest.mark.parametrize("by_helper", [False, True])
def test_a_recovery_pr_is_ready(bench, by_helper):
    b = bench(OTHER_KEY)
    incident = lose(b.world)
    b.pr = open_recovery(b.world, incident, by_helper)
    result = b.check()
    assert (result.outcome, result.source_run) == ("ready", incident.source.id)
    assert ids(result) == ["source-of-original"] * by_helper


def test_another_prs_run_is_a_stop(bench):
    b = bench()
    b.world.pin(b.pr, b.world.sweep(b.world.open_pr()))
    result = b.check()
    assert (stops(result), result.sweep.on_push.reuse_gate) == (["source-foreign"], "success")


def test_plans_the_matrix_that_the_sweep_then_runs(bench):
    b = bench(MULTI_NODE_KEY, AGENTIC_KEY, FIXED_KEY)
    b.world.label(b.pr, "full-sweep-fail-fast")
    matrix = b.check().sweep.matrix
    assert matrix.facts == {
        "Throughput": "14 jobs, 20 points",
        "multi-node 1k1k": "1 job, 4 points",
        "multi-node 8k1k": "1 job, 4 points",
        "single-node 1k1k": "4 jobs, 4 points",
        "single-node 8k1k": "4 jobs, 4 points",
        "single-node agentic": "4 jobs, 4 points",
        "Evals": "unknown",
        "Canary": f"{FIXED_KEY} 1k1k tp8 conc 4",
        "Fail-fast": "on, within each matrix",
        "Priority": "0.000 to 5.000",
    }
    jobs = b.world.run_at(b.pr.head).jobs
    assert sum(job.on_gpu and "eval /" not in job.name for job in jobs) == matrix.job_count


@pytest.mark.parametrize(
    ("mix", "key", "canary"),
    [
        (M2, AGENTIC_KEY, f"{AGENTIC_KEY} agentic tp8 conc 4"),
        (P1, AGENTIC_KEY, None),
        (M2, MULTI_NODE_KEY, None),
        (M2, "dsr1-fp4-gb200-dynamo-vllm-agentic", "agentic 1xtp8+1xtp8 conc 4"),
    ],
)
def test_picks_the_canary(bench, mix, key, canary):
    picked = bench(key, mix=mix).check().sweep.matrix.canary
    assert picked.endswith(canary) if canary else picked is None


def test_append_only_is_left_to_upstreams_planner(bench):
    sweep = bench(**{"append-only": True}).check().sweep
    assert (sweep.changelog.result, sweep.on_label.setup) == ("unknown", "unknown")
    assert sweep.matrix.facts["Throughput"] == "unknown, about 4 jobs, 4 points"
    assert sweep.matrix.evals == "none"


def test_the_label_evals_only_drops_throughput(bench):
    b = bench()
    b.pr.labels += ["full-sweep-enabled", "evals-only"]
    matrix = b.check().sweep.matrix
    assert (matrix.job_count, matrix.canary, matrix.evals) == (0, None, "unknown")


def test_a_pr_without_an_entry_owes_nothing(bench):
    b = bench()
    b.pr = b.world.propose("Docs", lambda edit: edit.write("README.md", "More"))
    result = b.check()
    assert (result.outcome, result.sweep.matrix) == ("nothing-owed", None)
    assert "does not change the changelog" in result.sweep.on_label.reason


def test_a_fork_gets_no_sweep(bench):
    b = bench()
    b.pr.owner = "stranger"
    b.pr.labels.append("full-sweep-enabled")
    result = b.check()
    assert str(result.sweep.on_push).startswith("No sweep: the PR is from a fork")
    assert stops(result) == ["no-pin", "no-source"]


def test_a_damaged_master_config_is_a_finding(bench):
    b = bench()
    b.world.push(
        b.pr, lambda edit: edit.write("inferencex-e2e/configs/amd-master.yaml", "a: ["), "[skip ci]"
    )
    assert stops(b.check()) == ["changelog-rejected"]


def test_a_merged_pr_is_sent_on_to_plan(bench):
    b = bench()
    b.world.merge(b.pr)
    with pytest.raises(BadInput, match=f"reingest plan {b.pr.number}"):
        b.check()
