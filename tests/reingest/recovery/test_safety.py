"""One test for each of the safety rules S1 to S17, which docs/promises.md lists."""

from types import SimpleNamespace

import pygit2
import pytest

from reingest.errors import Failure
from reingest.recovery import safety
from reingest.sandbox.faults import COMMENT, MERGE
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.upstream.configs import FIXED_KEY, OTHER_KEY
from reingest.sandbox.upstream.mixes import P1
from tasks.ingest import rerun_app_run
from tests.recoveries import after_founding, ids, loss

PUSH_SWEEP = loss(P1)


def waiting_for_review(desk_for, story="forgot-reuse"):
    """Our PR is open with its checks passed, and would be merged by the next run."""
    desk = desk_for(story)
    desk.world.hub.rules.reviews = 1
    assert desk.recover().outcome == "waiting"
    desk.world.approve(desk.our_prs[0])
    return desk, desk.our_prs[0]


def assert_stops_unmerged(desk, finding):
    report = desk.recover(accept=[finding])
    assert (report.outcome, ids(report), desk.counted("merges")) == ("stopped", [finding], 0)


def test_s1_only_the_apps_run_is_ever_rerun(desk_for):
    desk = desk_for(PUSH_SWEEP)
    with desk.services() as services:
        target = services.github.actions.run(desk.world.incident.target.id)
        with pytest.raises(Failure, match="never re-run"):
            rerun_app_run(services, target)
    assert desk.recover().outcome == "recovered"
    assert desk.counted("reruns") == 0


def test_s2_a_target_that_has_not_ended_is_left_alone(desk_for):
    desk = desk_for("forgot-reuse")
    desk.world.rerun(desk.world.incident.target)
    assert_stops_unmerged(desk, "in-flight")
    assert ids(desk_for(loss(cause="L6")).recover()) == ["no-push-run"]


def test_s3_the_merge_must_be_the_prs(desk_for):
    desk = desk_for(loss(cause="L5"))
    report = desk.recover(source=desk.world.incident.source.id)
    assert (report.outcome, ids(report)) == ("stopped", ["merge-unrecorded"])


def test_s4_a_failed_source_is_used_only_when_a_person_names_it(desk_for):
    def events(world):
        world.faults.failing_gpu_jobs = 1
        lose(world, "L1", "dsr1-fp8-h100-vllm")

    desk = desk_for(after_founding(events))
    pr, source = desk.world.incident.pr.number, desk.world.incident.source.id
    assert_stops_unmerged(desk, "source-not-successful")
    assert f"reingest recover {pr} {source}" in desk.plan().findings[0].remedy
    assert desk.recover(source=source).outcome == "recovered"
    assert "(partial)" in desk.comments("audit")[0].body


def test_s5_the_source_must_have_tested_the_pr(desk_for):
    desk = desk_for("forgot-reuse")
    others = desk.world.run_at(desk.world.advance_main().head)
    assert ids(desk.recover(source=others.id, accept=["source-foreign"])) == ["source-foreign"]
    merge_run = desk.world.run_at(desk.world.store.main)
    assert ids(desk.recover(source=merge_run.id)) == ["source-not-a-sweep"]


def test_s5_a_source_that_was_rebased_away_is_a_judgement(desk_for):
    def events(world):
        pr = world.open_pr()
        source, store = world.sweep(pr), world.store
        tree = str(store.tree(pr.head).id)
        reworded = store.commit(tree, [store.main], "Reword [skip-sweep]", "contributor", world.now)
        world.hub.push(pr.branch, reworded, "contributor")
        lose_swept(world, "L1", pr, source)

    desk = desk_for(after_founding(events, P1))
    assert ids(desk.recover()) == ["source-rebased"]
    assert desk.recover(accept=["source-rebased"]).outcome == "recovered"


def test_s6_numbers_of_other_code_are_not_published(desk_for):
    [finding] = desk_for("config-drift").recover().findings
    assert (finding.id, finding.level) == ("drift-changed", "stop")
    assert "0.92" in "\n".join(finding.evidence)


def test_s7_an_unclear_scope_is_never_guessed(desk_for):
    def events(world):
        pr = world.propose("Splice", lambda edit: edit.append("  description: [again]\n"))
        world.merge(pr)
        world.target = pr.url

    assert_stops_unmerged(desk_for(after_founding(events)), "scope-ambiguous")


def test_s7_entries_that_main_partly_repeats_are_a_judgement(desk_for):
    entry = "- config-keys: [{}]\n  description: [Two at once]\n  pr-link: XXX\n"

    def events(world):
        both = entry.format(FIXED_KEY) + "\n" + entry.format(OTHER_KEY)
        pr = world.propose("Two", lambda edit: edit.append(both))
        lose_swept(world, "L1", pr, world.sweep(pr))
        world.merge(world.propose("One", lambda edit: edit.append(entry.format(OTHER_KEY))))

    assert ids(desk_for(after_founding(events)).recover()) == ["entry-repeated", "superseded"]


def test_s8_old_bytes_stay_and_only_the_link_differs(desk_for):
    desk = desk_for("forgot-reuse")
    store, path, incident = desk.world.store, desk.world.mix.changelog, desk.world.incident
    before = store.read(store.main, path)
    desk.recover()
    entry = before[before.rindex(b"- config-keys") :]
    copy = entry.replace(incident.pr.url.encode(), desk.our_prs[0].url.encode())
    assert copy != entry
    assert store.read(store.main, path) == before + b"\n" + copy


def test_s8_a_damaged_changelog_is_not_appended_to(desk_for):
    def events(world):
        lose(world)
        path = world.mix.changelog
        world.merge(world.propose("Trim", lambda edit: edit.write(path, edit.read(path).rstrip())))

    desk = desk_for(after_founding(events))
    assert_stops_unmerged(desk, "changelog-damaged")
    assert desk.counted("writes") == 0


def test_s9_the_pin_is_confirmed_before_the_push_and_before_the_merge(desk_for):
    desk = desk_for(PUSH_SWEEP)
    desk.faults.after(
        COMMENT,
        lambda: desk.world.edit_comment(
            c := desk.comments("approval")[0], c.body.replace("/reuse", "reuse")
        ),
    )
    assert_stops_unmerged(desk, "pin-changed")
    assert desk.counted("gpu_jobs_started") == 0

    desk, _ = waiting_for_review(desk_for, PUSH_SWEEP)
    desk.world.operator.membership = "private"
    assert_stops_unmerged(desk, "pin-unauthorized")


def test_s10_the_one_label_goes_on_while_the_diff_is_empty(desk_for):
    desk = desk_for(PUSH_SWEEP)
    desk.faults.after(COMMENT, lambda: desk.world.label(desk.our_prs[0], "evals-only"))
    assert_stops_unmerged(desk, "labels-changed")
    assert desk.counted("gpu_jobs_started") == 0


def test_s11_a_lost_label_is_not_put_back(desk_for):
    desk, pr = waiting_for_review(desk_for, PUSH_SWEEP)
    desk.world.unlabel(pr, "full-sweep-fail-fast")
    desk.world.settle()
    assert_stops_unmerged(desk, "labels-changed")
    assert (pr.labels, desk.counted("gpu_jobs_started")) == ([], 0)


def test_s12_the_carrier_stays_on_top_without_force(desk_for):
    desk, pr = waiting_for_review(desk_for, PUSH_SWEEP)
    first_head = pr.head
    desk.world.advance_main()
    desk.world.hub.rules.reviews = 0
    assert desk.recover().outcome == "recovered"
    repo = pygit2.Repository(desk.world.store.path)
    head = repo[pr.head]
    assert str(head.parent_ids[1]) == desk.world.incident.source.event.sha
    assert head.tree_id == head.parents[0].tree_id
    assert repo.descendant_of(head.id, first_head)
    assert desk.counted("force_pushes") == 0


@pytest.mark.parametrize(("commits", "allowed"), [(0, False), (1, True), (247, True), (248, False)])
def test_s12_the_source_must_fit_into_the_commit_list(commits, allowed):
    history = SimpleNamespace(commits_between=lambda base, tip: [None] * commits)
    commit, rules = SimpleNamespace(id="0"), SimpleNamespace(needs_carrier=True)
    assert (safety.source_will_be_listed(history, commit, commit, rules) == []) == allowed


def test_s13_no_skip_marker_reaches_a_commit_of_ours(desk_for):
    def events(world):
        pr = world.open_pr(title="Tune it [skip-sweep]")
        world.push(
            pr, lambda edit: edit.write("docs/a.md", "a"), "Docs\n\nCo-authored-by: a <a@b.example>"
        )
        lose_swept(world, "L1", pr, world.sweep(pr))

    desk = desk_for(after_founding(events, P1))
    assert desk.recover().outcome == "recovered"
    message = desk.world.store.get(desk.world.store.main).message
    assert "skip" not in message
    assert "Co-authored" not in message
    with pytest.raises(ValueError, match="skip ci"):
        safety.message_skips_nothing("fix [skip ci]")


def test_s14_even_an_admin_merges_past_policy_only_and_only_when_asked(desk_for):
    desk = desk_for("review-required")
    desk.world.operator.role = "admin"
    assert desk.recover().outcome == "waiting"
    [pr] = desk.our_prs
    for state, outcome in (("failure", "stopped"), ("pending", "failed")):
        desk.world.post_status(pr, "scanner", state)
        assert (desk.recover(admin=True).outcome, desk.counted("merges")) == (outcome, 0)
    desk.world.post_status(pr, "scanner", "success")
    assert desk.recover(admin=True).outcome == "recovered"
    assert "as an administrator" in desk.comments("audit")[0].body


def test_s14_only_the_checked_head_is_merged(desk_for):
    desk = desk_for("forgot-reuse")
    desk.faults.before(
        MERGE, lambda: desk.world.push(desk.our_prs[0], lambda e: e.retune(FIXED_KEY))
    )
    assert_stops_unmerged(desk, "branch-changed")


def test_s15_a_later_command_that_replaces_the_pin_stops_the_merge(desk_for):
    desk, pr = waiting_for_review(desk_for)
    desk.world.pin(pr, None)
    assert_stops_unmerged(desk, "pin-changed")


def test_s16_nothing_but_the_changelog_is_touched(desk_for):
    desk = desk_for("push-sweep-bogus-ingest")
    store, bogus = desk.world.store, desk.world.incident.target
    before = store.main
    desk.recover()
    changed = store.tree(before).diff_to_tree(store.tree(store.main)).deltas
    assert [delta.new_file.path for delta in changed] == ["perf-changelog.yaml"]
    assert bogus.id in desk.world.dashboard.runs

    desk, pr = waiting_for_review(desk_for)
    desk.world.push(pr, lambda edit: edit.write(".github/workflows/once.yml", "on: push\n"))
    desk.world.settle()
    assert_stops_unmerged(desk, "branch-changed")


def test_s17_a_recent_green_ingest_of_other_runs_is_not_ours(desk_for):
    def events(world):
        lose(world, "L10")
        world.advance_main()

    desk = desk_for(after_founding(events, P1))
    report = desk.recover()
    assert (report.outcome, report.route, desk.counted("dispatches")) == (
        "recovered",
        "redispatch",
        1,
    )
    assert (report.cause.id, report.proof.app_run) == ("L10", max(desk.world.actions.runs))
