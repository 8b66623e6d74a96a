"""Videos are found, warned of and recovered like rows. An unknown kind is never an all-clear."""

import pytest

from flows.preflight import run_preflight
from reingest.sandbox.faults import ALWAYS
from reingest.sandbox.github.model import pr_url
from reingest.sandbox.stories.losses import lose_swept, record_loss
from reingest.sandbox.upstream.configs import FIXED_KEY, VIDEO_KEY, Config
from reingest.sandbox.upstream.edits import entry_text
from reingest.sandbox.upstream.mixes import M3
from reingest.upstream.jobs import gpu_jobs
from tests.recoveries import after_founding, ids, loss

BOTH_KINDS = pytest.mark.parametrize(
    "keys", [(VIDEO_KEY,), (VIDEO_KEY, FIXED_KEY)], ids=["videos", "mixed"]
)


def listed(desk):
    found = desk.scan()
    return [(each.state, each.cause) for each in found.incidents], len(found.unknown)


def assert_recovered(desk, route):
    report = desk.recover()
    assert (report.outcome, report.route, report.findings) == ("recovered", route, [])
    merges = int(route == "recovery-pr")
    assert desk.counted("gpu_jobs_started", "merges", "videos_published") == (0, merges, 1)
    assert desk.counted("rows_published") == desk.counted("rows_expected")
    assert desk.recover().outcome == "already-published"
    assert listed(desk) == ([], 0)


def vanishing(*keys):
    def events(world):
        world.faults.vanishing_video_dispatches = 1
        pr = world.open_pr(*keys)
        record_loss(world, "L14", pr, world.publish(pr), pr.merge_sha)
        world.wait(3600)

    return after_founding(events)


@pytest.mark.parametrize(
    "story", ["video-lost", loss(M3, "L1", VIDEO_KEY, FIXED_KEY)], ids=["videos", "mixed"]
)
def test_a_merge_without_a_pin_is_recovered_by_a_pr(desk_for, story):
    desk = desk_for(story)
    assert listed(desk) == ([("lost", "L1")], 0)
    assert_recovered(desk, "recovery-pr")
    assert "1 of 1 video bundle" in desk.comments("audit")[0].body


@BOTH_KINDS
def test_a_lost_dispatch_is_sent_again(desk_for, keys):
    desk = desk_for(vanishing(*keys))
    assert listed(desk) == ([("lost", "L14")], 0)
    assert_recovered(desk, "redispatch")
    assert desk.counted("dispatches", "reruns") == (1, 0)


@BOTH_KINDS
def test_a_failed_video_step_takes_a_pr(desk_for, keys):
    desk = desk_for(loss(M3, "L18", *keys))
    assert desk.counted("rows_published") == desk.counted("rows_expected")
    assert listed(desk) == ([("lost", "L18")], 0)
    assert_recovered(desk, "recovery-pr")


def test_a_failed_row_dispatch_skips_the_videos_and_takes_a_pr(desk_for):
    desk = desk_for(loss(M3, "L9", VIDEO_KEY, FIXED_KEY))
    assert listed(desk) == ([("lost", "L9")], 0)
    assert_recovered(desk, "recovery-pr")


def test_a_merge_run_without_its_selection_takes_a_pr(desk_for):
    desk = desk_for(vanishing(VIDEO_KEY))
    [selection] = (a for a in desk.world.incident.target.artifacts if "selection" in a.name)
    selection.expires_at = desk.world.now
    assert_recovered(desk, "recovery-pr")


def test_lost_rows_beside_stored_videos_need_no_pr(desk_for):
    assert_recovered(desk_for(loss(M3, "L10", VIDEO_KEY, FIXED_KEY)), "redispatch")


def test_videos_on_their_way_are_no_loss(desk_for):
    desk = desk_for(lambda world: world.found(M3))
    pr = desk.world.open_pr(VIDEO_KEY)
    desk.world.pin(pr, desk.world.sweep(pr))
    desk.world.merge(pr)
    desk.world.wait(45)
    found = desk.scan()
    assert (found.incidents, [each.pr for each in found.in_flight]) == ([], [pr.number])


def test_an_app_that_does_not_tell_gives_no_proof(desk_for):
    desk = desk_for("video-lost")
    desk.faults.hidden_videos = True
    assert listed(desk) == ([("lost", "L1")], 0)
    for _ in range(2):
        report = desk.recover()
        assert (report.outcome, ids(report)) == ("unverified", ["videos-unknown"])
        desk.world.settle()
    assert desk.counted("merges", "dispatches", "videos_published") == (1, 0, 1)
    assert listed(desk) == ([("recovering", "L1")], 0)


def test_videos_that_cannot_be_looked_for_are_unknown(desk_for):
    desk = desk_for(after_founding(lambda world: world.advance_main(VIDEO_KEY)))
    assert listed(desk) == ([], 0)
    desk.faults.hidden_videos = True
    desk.move_to_another_machine()
    assert listed(desk) == ([], 1)
    plan = desk.plan(desk.world.newest_pr.number)
    assert (plan.outcome, ids(plan)) == ("unverified", ["videos-unknown"])


def test_an_app_that_stores_nothing_is_asked_again_only_once_it_has_changed(desk_for):
    desk = desk_for("video-lost")
    desk.faults.vanishing_video_dispatches = ALWAYS
    for _ in range(2):
        report = desk.recover()
        assert (report.outcome, ids(report)) == ("unverified", ["videos-missing"])
        assert desk.counted("merges", "dispatches") == (1, 2)
    desk.faults.vanishing_video_dispatches = 0
    desk.world.mend_app()
    assert (desk.recover().outcome, desk.counted("merges")) == ("recovered", 1)


def test_preflight_wants_a_pin_and_every_bundle(desk_for):
    desk = desk_for(lambda world: world.found(M3))
    world = desk.world
    pr = world.open_pr(VIDEO_KEY, "h3-bf16-b200-sglang-video")

    def check():
        world.settle()
        with desk.services() as services:
            return run_preflight(services, pr.url)

    whole = world.sweep(pr)
    assert (ids(check()), check().comment) == (["no-pin"], f"/reuse-sweep-run {whole.id}")
    desk.faults.resultless_gpu_jobs = 1
    world.pin(pr, world.sweep(pr))
    assert ids(check()) == ["videos-incomplete"]
    world.pin(pr, whole)
    assert (check().outcome, check().findings) == ("ready", [])


def test_a_recipe_that_changed_after_the_sweep_stops_the_plan(desk_for):
    def events(world):
        pr = world.open_pr(VIDEO_KEY)
        source = world.sweep(pr)
        world.push(pr, lambda edit: edit.retune(VIDEO_KEY), "Retune [skip-sweep]")
        lose_swept(world, "L1", pr, source)

    plan = desk_for(after_founding(events)).plan()
    assert (plan.outcome, ids(plan)) == ("stopped", ["drift-unknown"])


def test_the_tripwire_knows_video_jobs(desk_for):
    desk = desk_for("video-lost")
    with desk.services() as services:
        actions = services.github.actions
        jobs = gpu_jobs(actions.jobs(actions.run(desk.world.incident.source.id)))
    on_gpus = [job.name for job in desk.world.incident.source.jobs if job.on_gpu]
    assert [job.name for job in jobs] == on_gpus != []


def with_another_scenario(edit):
    master = Config.named(FIXED_KEY, M3).master
    edit.write(master, edit.read(master) + "speech:\n  scenarios:\n    tts: [{voices: 2}]\n")


@pytest.mark.parametrize(
    ("key", "fields"),
    [
        (FIXED_KEY, {"scenario-type": ["fixed-seq-len", "tts"]}),
        (FIXED_KEY, {"scenario-type": ["agentic-coding"], "voices": 2}),
        ("speech", {}),
    ],
    ids=["a scenario-type", "a field", "a config's scenario"],
)
def test_an_entry_of_an_unknown_kind_is_unknown(desk_for, key, fields):
    def events(world):
        def change(edit):
            with_another_scenario(edit)
            edit.append(entry_text([key], "Speak", pr_url(world.hub.next_number), fields))

        world.target = world.merge(world.propose("Speak", change))

    desk = desk_for(after_founding(events))
    assert listed(desk) == ([], 1)
    assert (desk.plan().outcome, ids(desk.plan())) == ("stopped", ["scope-ambiguous"])
