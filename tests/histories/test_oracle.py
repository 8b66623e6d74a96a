"""The oracle on short stories whose truth is plain, and the generator's reach."""

import pytest

from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.stories import corrections, recoveries, stored_rows
from reingest.sandbox.stories.decoys import revert
from reingest.sandbox.stories.losses import lose_swept
from reingest.sandbox.world import World
from tests.histories.generator import DAY, ROW_CAUSES, History
from tests.histories.oracle import FINE, INCIDENT, SUPERSEDED, Oracle
from tests.histories.record import FAMILIES, Measured, Publication, Record

FIXED, AGENTIC, OTHER = FAMILIES


class Story:
    def __init__(self, folder):
        self.world, self.record = World(folder, VirtualClock()), Record()
        self.world.found(keys=[FIXED[0]])
        pr = self.world.newest_pr
        self.record.publications.append(
            Publication(Measured.by(self.world.run_at(pr.head)), FIXED[:1], pr, pr.merge_sha)
        )

    def merge(self, keys, cause=None, pause=DAY):
        world = self.world
        world.wait(pause)
        pr = world.open_pr(*keys, entry_each=True)
        source = (
            lose_swept(world, cause, pr, world.sweep(pr)).source if cause else world.publish(pr)
        )
        self.record.publications.append(Publication(Measured.by(source), keys, pr, pr.merge_sha))
        return self.record.publications[-1]

    @property
    def truth(self):
        return Oracle(self.world, self.record)

    @property
    def problems(self):
        return {(each.problem, each.owner, each.keys) for each in self.truth.wrong_curves()}


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path)


@pytest.mark.parametrize("cause", ROW_CAUSES)
def test_every_mishap_makes_an_incident(story, cause):
    lost = story.merge(FIXED + AGENTIC, cause)
    assert story.truth.verdict(lost) == INCIDENT
    assert story.problems == ({("stray-on-show", None, ())} if cause == "L12-foreign" else set())


def test_a_loss_is_superseded_once_something_newer_is_due_on_all_its_curves(story):
    lost = story.merge(FIXED[:1] + OTHER, "L1")
    story.merge(OTHER)
    assert story.truth.verdict(lost) == INCIDENT
    story.merge(FIXED[1:], "L10")
    assert story.truth.verdict(lost) == SUPERSEDED


@pytest.mark.parametrize(
    ("cause", "pause", "expected"),
    [("L11-pending", 0, FINE), ("L11-pending", DAY, SUPERSEDED), ("L13-one-value", DAY, FINE)],
)
def test_gap_is_optional_only_while_it_is_invisible(story, cause, pause, expected):
    def get_verdicts():
        oracles = (Oracle(story.world, story.record, mode) for mode in (False, True))
        return [oracle.verdict(publication) for oracle in oracles]

    publication = story.merge(OTHER, cause)
    assert get_verdicts() == [INCIDENT, INCIDENT]
    story.merge(OTHER, pause=pause)
    assert get_verdicts() == [SUPERSEDED, expected]


@pytest.mark.parametrize("verb", ["drop_row", "drop_eval", "drop_trace", "alter_value"])
def test_single_corruption_is_an_incident(story, verb):
    publication = story.merge(FIXED + AGENTIC)
    getattr(stored_rows, verb)(story.world, publication.sweep.run)
    assert Oracle(story.world, story.record, True).verdict(publication) == INCIDENT


def test_a_narrow_sweep_hides_the_other_keys_points_until_it_is_purged(story):
    story.merge(AGENTIC)
    narrow = story.merge(AGENTIC[:1])
    assert story.problems == {("points-hidden", narrow, AGENTIC[1:])}
    corrections.purge_run(story.world, narrow.sweep.run)
    narrow.purged = True
    assert (story.problems, story.truth.verdict(narrow)) == (set(), FINE)


def test_a_late_recovery_buries_newer_results(story):
    lost, newer = story.merge(OTHER, "L1"), story.merge(OTHER)
    assert story.truth.buried() == set()
    recoveries.recover(story.world, story.world.incident)
    assert (story.problems, story.truth.verdict(lost)) == ({("older-on-show", lost, ())}, FINE)
    assert {publication for _, publication in story.truth.buried()} == {newer}


@pytest.mark.parametrize("delete_artifacts", [False, True])
def test_later_attempt_counts_only_after_a_recovery_selects_it(story, delete_artifacts):
    world, publication = story.world, story.merge(OTHER)
    source = publication.sweep.run
    world.rerun(source, delete_artifacts=delete_artifacts)
    world.settle()
    assert story.truth.verdict(publication) == FINE
    for merge, expected in [(world.run_at(publication.merge), INCIDENT), (publication.merge, FINE)]:
        world.start_recovery_workflow(source, merge)
        world.settle()
        assert story.truth.verdict(publication) == expected


@pytest.mark.parametrize(("cause", "expected"), [("L15", True), ("L4", False)])
def test_merge_can_be_replanned_unless_it_edits_an_entry(story, cause, expected):
    publication = story.merge(OTHER, cause)
    assert story.truth.can_be_replanned(publication) == expected


def test_reverted_results_are_wrong_until_the_revert_is_reverted(story):
    merged = story.merge(OTHER)
    merged.reverts.append(revert(story.world, merged.pr))
    assert story.problems == {("reverted-on-show", merged, ())}
    merged.reverts.append(revert(story.world, merged.reverts[0]))
    assert story.problems == set()


@pytest.mark.parametrize("correct", [corrections.purge_point, corrections.relabel_point])
def test_a_corrected_point_is_neither_lost_nor_hidden(story, correct):
    merged = story.merge(FIXED[:1])
    correct(story.world, merged.sweep.run)
    assert (story.problems, story.truth.verdict(merged)) == (set(), FINE)


def test_a_seed_gives_the_same_history_each_time_and_another_seed_another(tmp_path_factory):
    def events(seed):
        history = History(seed)
        history.begin(World(tmp_path_factory.mktemp("world"), VirtualClock()))
        return history.record.events

    assert events(1) == events(1) != events(2)
