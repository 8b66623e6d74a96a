"""Shapes of history that InferenceX and its forks really have. Scan and plan must agree on them."""

import re
from datetime import timedelta

import pytest

from reingest.sandbox.github.model import MAIN, pr_url
from reingest.sandbox.stories import recoveries
from reingest.sandbox.stories.decoys import revert
from reingest.sandbox.stories.losses import lose, lose_swept, record_loss
from reingest.sandbox.upstream.configs import FIXED_KEY, OTHER_KEY, Config
from reingest.sandbox.upstream.edits import entry_text
from reingest.sandbox.upstream.mixes import M2, P1
from reingest.sandbox.world import MAINTAINER
from reingest.scan.survey import scan
from tests.recoveries import after_founding, ids


def incidents(desk, days=90):
    with desk.services() as services:
        return {each.pr: each.cause for each in scan(services, days).incidents}


def same_words_as(world, earlier, image=None):
    """A PR whose entry is a copy of an earlier PR's."""
    link = pr_url(world.hub.next_number)

    def change(edit):
        if image:
            edit.set_field(FIXED_KEY, "image", image)
        edit.append(entry_text([FIXED_KEY], earlier.title, link, {}))

    return world.propose("Once more", change)


def lose_again(world, pr):
    return lose_swept(world, "L1", pr, world.sweep(pr))


def test_a_pr_that_lands_again_after_a_revert_owes_its_own_ingest(desk_for):
    def events(world):
        first = lose(world).pr
        revert(world, first)
        lose_again(world, same_words_as(world, first, "example/sglang:v9"))

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {desk.world.incident.pr.number: "L1"}
    assert desk.recover().outcome == "recovered"


def test_new_work_under_old_words_is_no_recovery(desk_for):
    def events(world):
        lose_again(world, same_words_as(world, lose(world).pr, "example/sglang:v9"))

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {each.pr.number: "L1" for each in desk.world.incidents}


def test_a_second_measurement_of_what_was_published_can_be_lost_too(desk_for):
    def events(world):
        world.at(hours_ago=8)
        lose_again(world, same_words_as(world, world.advance_main(FIXED_KEY)))

    desk = desk_for(after_founding(events))
    again = desk.world.incident
    assert incidents(desk) == {again.pr.number: "L1"}
    assert desk.plan().source_run == again.source.id


def test_a_recovery_that_only_repeats_the_entry_stands_for_the_original(desk_for):
    def events(world):
        pr = recoveries.open_recovery(world, lose(world))
        pr.title = "Trigger the ingest again"
        world.faults.failing_steps["Checkout code"] += 1
        world.merge(pr)
        world.target = pr.url

    desk = desk_for(after_founding(events))
    plan, original = desk.plan(), desk.world.incident
    assert (plan.outcome, plan.pr, plan.source_run) == (
        "planned",
        original.pr.number,
        original.source.id,
    )
    assert desk.recover().outcome == "recovered"
    assert incidents(desk) == {}


def test_a_needless_recovery_that_was_lost_is_no_incident(desk_for):
    def events(world):
        pr = world.advance_main(FIXED_KEY)
        published = record_loss(world, "", pr, world.run_at(pr.head), pr.merge_sha)
        needless = recoveries.open_recovery(world, published)
        world.faults.failing_steps["Checkout code"] += 1
        world.merge(needless)

    assert incidents(desk_for(after_founding(events))) == {}


def test_the_revert_of_a_fix_is_not_a_revert_of_the_pr_that_its_title_mentions(desk_for):
    def events(world):
        title = f"Fix a comment from #{lose(world).pr.number}"
        fix = world.propose(title, lambda edit: edit.write("docs/notes.md", "Fixed.\n"))
        world.merge(fix)
        revert(world, fix)

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {desk.world.incident.pr.number: "L1"}
    assert desk.plan().outcome == "planned"


def test_an_entry_that_was_tidied_away_is_a_persons_call(desk_for):
    def events(world):
        pr = lose(world).pr
        entry = entry_text([FIXED_KEY], pr.title, pr.url, {})
        world.merge(world.propose("Tidy up", lambda e: e.replace_in_changelog(f"\n{entry}", "")))

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {desk.world.incident.pr.number: "L1"}
    assert ids(desk.plan()) == ["entry-removed"]
    assert desk.recover(accept=["entry-removed"]).outcome == "recovered"


def test_the_sweeps_of_other_prs_from_a_branch_of_the_same_name_do_not_count(desk_for):
    def events(world):
        lost = lose(world)
        later = world.advance_main()
        world.run_at(later.head).branch = lost.pr.branch
        world.theirs = world.run_at(later.head)

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {desk.world.incident.pr.number: "L1"}
    desk.world.rerun(desk.world.theirs)
    assert desk.plan().outcome == "planned"


def land(world, pr, *commits):
    for sha in commits:
        world.hub.record_merge(pr, sha, MAINTAINER)
    world.hub.push(MAIN, commits[-1], MAINTAINER)
    return commits[-1]


def by_rebase(world, pr):
    store, tip, copies = world.store, world.store.main, []
    for sha in world.hub.commits_of(pr):
        commit = store.get(sha)
        tip = store.commit(str(commit.tree_id), [tip], commit.message, MAINTAINER, world.now)
        copies.append(tip)
    return land(world, pr, *copies)


def by_merge_commit(world, pr):
    store, message = world.store, f"Merge pull request #{pr.number} from {pr.branch}\n"
    parents = [store.main, pr.head]
    tree = str(store.get(pr.head).tree_id)
    return land(world, pr, store.commit(tree, parents, message, MAINTAINER, world.now))


def merged(method, follow_up):
    def events(world):
        pr = world.open_pr()
        source = world.sweep(pr)
        world.push(pr, follow_up, "Follow up [skip-sweep]")
        world.settle()
        record_loss(world, "L1", pr, source, method(world, pr))

    return after_founding(events)


EITHER_METHOD = pytest.mark.parametrize("method", [by_rebase, by_merge_commit])


@EITHER_METHOD
def test_a_merge_that_is_no_squash_is_found_and_recovered(desk_for, method):
    desk = desk_for(merged(method, lambda edit: edit.write("docs/more.md", "More.\n")))
    pr = desk.world.incident.pr
    assert incidents(desk) == {pr.number: "L1"}
    first_commit = str(desk.world.store.get(pr.merge_sha).parent_ids[-1])
    assert desk.plan(first_commit).digest == desk.plan().digest
    assert desk.recover().outcome == "recovered"
    assert incidents(desk) == {}


@EITHER_METHOD
def test_drift_is_seen_in_a_merge_that_is_no_squash(desk_for, method):
    desk = desk_for(merged(method, lambda edit: edit.retune(FIXED_KEY)))
    assert ids(desk.plan()) == ["drift-changed"]


def test_a_commit_with_an_old_date_does_not_end_the_scan(desk_for):
    def events(world):
        lose(world)
        store, long_ago = world.store, world.now - timedelta(days=200)
        tree = store.edit(store.main, {"docs/old.md": "Old.\n"})
        old = store.commit(tree, [store.main], "Push old work\n", MAINTAINER, long_ago)
        world.hub.push(MAIN, old, MAINTAINER)

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {desk.world.incident.pr.number: "L1"}


def test_a_scan_spans_both_generations(desk_for):
    def events(world):
        lose(world, "L3")
        world.advance_main()
        world.upgrade(M2)
        world.advance_main()
        lose(world, "L10", "dsr1-fp8-h100-vllm")

    desk = desk_for(after_founding(events, P1))
    assert incidents(desk) == {each.pr.number: each.cause for each in desk.world.incidents}


def edited_after_its_sweep(change):
    def events(world):
        pr = world.open_pr()
        source = world.sweep(pr)
        world.push(pr, lambda edit: change(edit, world), "Last touch [skip-sweep]")
        world.settle()
        world.faults.merges_without_run += 1  # the sandbox's planner is not what is tried here
        lose_swept(world, "L1", pr, source)

    return after_founding(events)


@pytest.mark.parametrize(
    "field", ['retired: "false"', 'evals-only: "no"', "scenario-type: [fixed_seq_len]"]
)
def test_an_odd_field_is_never_taken_for_nothing_owed(desk_for, field):
    def add_field(edit, world):
        edit.write(world.mix.changelog, f"{edit.read(world.mix.changelog)}  {field}\n")

    plan = desk_for(edited_after_its_sweep(add_field)).plan()
    assert (plan.outcome, ids(plan)) == ("stopped", ["scope-ambiguous"])


def test_a_sweep_of_other_configs_than_the_entry_names_is_a_persons_call(desk_for):
    def name_another_config(edit, world):
        head, _, tail = edit.read(world.mix.changelog).rpartition(f"- {FIXED_KEY}")
        edit.write(world.mix.changelog, f"{head}- {OTHER_KEY}{tail}")

    plan = desk_for(edited_after_its_sweep(name_another_config)).plan(accept=["no-push-run"])
    assert (plan.outcome, "source-unrelated" in ids(plan)) == ("stopped", True)


def test_a_merge_that_broke_its_configs_is_planned_by_the_mended_ones(desk_for):
    def events(world):
        master = Config.named(FIXED_KEY, world.mix).master
        pr = world.open_pr()
        source = world.sweep(pr)
        sound = world.store.read(pr.head, master).decode()
        world.unlabel(pr, "full-sweep-enabled")
        world.settle()
        broken = world.store.edit(pr.head, {master: re.sub(r"(?m)^  image: .*\n", "", sound)})
        title = f"{pr.title} (#{pr.number})\n"
        merge = world.store.commit(broken, [world.store.main], title, MAINTAINER, world.now)
        world.hub.record_merge(pr, merge, MAINTAINER)
        world.store.point(f"refs/heads/{MAIN}", merge)
        record_loss(world, "L6", pr, source, merge)
        world.merge(world.propose("Mend the configs", lambda edit: edit.write(master, sound)))

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {desk.world.incident.pr.number: "L6"}
    assert str(desk.plan().coverage) == "8 of 8 points"


def test_a_pr_that_replaces_a_closed_one_has_its_sweep(desk_for):
    def events(world):
        closed = world.open_pr()
        source = world.sweep(closed)
        world.close(closed)
        world.wait(600)
        lose_swept(world, "L1", world.hub.open(closed.branch, "Anew", None, MAINTAINER), source)

    desk = desk_for(after_founding(events))
    plan = desk.plan()
    assert (plan.source_run, plan.findings) == (desk.world.incident.source.id, [])


def test_one_recovery_for_two_prs_publishes_only_the_one_that_it_pins(desk_for):
    def events(world):
        forgotten = lose(world, "L1", OTHER_KEY).pr
        pr = recoveries.open_recovery(world, lose(world))
        world.push(pr, lambda e: e.append(entry_text([OTHER_KEY], forgotten.title, pr.url, {})))
        world.settle()
        world.merge(pr)
        world.target = forgotten.url

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {desk.world.incidents[0].pr.number: "L12"}
    assert desk.recover(accept=["wrong-source"]).outcome == "recovered"
    assert incidents(desk) == {}


def test_the_recovery_of_one_pr_does_not_pass_for_that_of_another_in_the_same_words(desk_for):
    def events(world):
        lose_again(world, same_words_as(world, lose(world).pr, "example/sglang:v9"))

    desk = desk_for(after_founding(events))
    first, second = desk.world.incidents
    assert (
        desk.recover(first.pr.number, accept=["entry-repeated", "superseded"]).outcome
        == "recovered"
    )
    assert incidents(desk) == {second.pr.number: "L12"}
    assert desk.plan(second.pr.number).source_run == second.source.id


def test_a_repeat_that_changes_the_launcher_is_new_work(desk_for):
    def events(world):
        pr = same_words_as(world, lose(world).pr)
        world.push(pr, lambda edit: edit.write("inferencex-e2e/infx/launch/gpus.py", "COUNT = 4\n"))
        lose_again(world, pr)

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {each.pr.number: "L1" for each in desk.world.incidents}


def test_a_recovery_with_an_entry_of_its_own_owes_its_own_ingest(desk_for):
    def events(world):
        title = f"Recover PR {lose(world).pr.number} and update another config"
        lose_again(world, world.open_pr(OTHER_KEY, title=title))

    desk = desk_for(after_founding(events))
    assert incidents(desk) == {each.pr.number: "L1" for each in desk.world.incidents}


@pytest.mark.parametrize(
    ("title", "finding", "is_listed"),
    [
        ("revert(ci): drop the logging added in #{}", "maybe-reverted", True),
        ("Revert #{}: it holds engine patches", "original-reverted", False),
        ('Revert "Update a config (#{})"', "original-reverted", False),
    ],
)
def test_a_revert_that_only_names_the_pr_is_a_persons_call(desk_for, title, finding, is_listed):
    def events(world):
        named = title.format(lose(world).pr.number)
        world.merge(world.propose(named, lambda edit: edit.write("docs/notes.md", "Undone.\n")))

    desk = desk_for(after_founding(events))
    assert (ids(desk.plan()), bool(incidents(desk))) == ([finding], is_listed)


@pytest.mark.parametrize(("backed_out", "stops"), [(True, ["drift-changed"]), (False, [])])
def test_a_config_that_left_the_entry_after_the_sweep_is_judged_too(desk_for, backed_out, stops):
    def events(world):
        link, other = pr_url(world.hub.next_number), Config.named(OTHER_KEY, world.mix)
        both, one = (entry_text(k, "Tune", link, {}) for k in ([FIXED_KEY, OTHER_KEY], [FIXED_KEY]))

        def tune(edit):
            edit.retune(FIXED_KEY)
            edit.retune(OTHER_KEY)
            edit.append(both)

        def drop(edit):
            edit.replace_in_changelog(both, one)
            if backed_out:
                edit.write(other.program, other.program_text())

        pr = world.propose("Tune two configs", tune)
        source = world.sweep(pr)
        world.push(pr, drop, "Leave one out [skip-sweep]")
        world.settle()
        lose_swept(world, "L1", pr, source)

    assert ids(desk_for(after_founding(events)).plan()) == ["rows-outside-scope", *stops]
