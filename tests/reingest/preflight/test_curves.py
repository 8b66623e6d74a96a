"""Each way out is followed, and the sandbox's dashboard says whether it was one."""

import pytest

from flows.preflight import watch
from reingest.cli.preflight import format_preflight
from reingest.sandbox.github.model import pr_url
from reingest.sandbox.stories.losses import lose_swept
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, SIBLING_KEY
from reingest.sandbox.upstream.dashboard import shown
from reingest.sandbox.upstream.edits import entry_text
from tests.recoveries import ids
from tests.tasks.test_preflight import Bench, stops

FLAG = "  append-only: true\n"
WITH_TRAILERS = ""  # as a merge message, the sandbox replaces it by the trailers of the pinned run


@pytest.fixture
def desk(desk_for):
    return desk_for(lambda world: world.found(keys=(FIXED_KEY, SIBLING_KEY, AGENTIC_KEY)))


def on_show(desk):
    return len(shown(desk.world.dashboard.runs.values()))


def remedy(result):
    return next(each.remedy for each in result.findings if each.id == "partial-coverage")


def more_points(desk, key, conc_end, **changes):
    """A PR that sets a key's highest concurrency, with a plain entry."""
    b = Bench(desk, key)

    def change(edit):
        for field, value in {"conc-end": conc_end, **changes}.items():
            edit.set_field(key, field, value)
        edit.append(entry_text([key], "More", pr_url(desk.world.hub.next_number), {}))

    b.pr = desk.world.propose("More", change)
    return b


def test_a_complete_sweep_of_a_new_key_must_not_hide_the_curve(desk):
    b, before = more_points(desk, "kimik3-fp4-b300-vllm-mtp-agentic", 4), on_show(desk)
    b.sweep_and_pin()
    result = b.check()
    assert (result.outcome, ids(result)) == ("stopped", ["partial-coverage"])
    assert "append-only" not in remedy(result)  # upstream takes no new key as an append
    assert b.check("partial-coverage").outcome == "ready"
    b.merge_publishes(WITH_TRAILERS)
    assert on_show(desk) == before - 3
    [curve] = result.curves
    assert (curve.points_before, curve.points_after) == (4, 1)
    assert [lost.keys for lost in curve.lost] == [[AGENTIC_KEY]] * 4


def test_the_author_learns_before_any_sweep_what_to_add_and_its_cost(desk):
    b, before = Bench(desk, SIBLING_KEY), on_show(desk)
    result = b.check()
    assert stops(result) == ["no-pin", "no-source", "partial-coverage"]
    assert desk.counted("gpu_jobs_started") == 0
    assert f"Add {FIXED_KEY} to the entry's config-keys" in remedy(result)
    assert "(8 more jobs)" in remedy(result)
    assert "append-only" not in remedy(result)

    title = f"  description:\n    - {b.pr.title}"
    b.world.push(b.pr, lambda edit: edit.replace_in_changelog(title, f"    - {FIXED_KEY}\n{title}"))
    run = b.sweep_and_pin()
    assert sum(job.on_gpu and "eval /" not in job.name for job in run.jobs) == 8 + 8
    assert b.check().findings == []
    assert (b.merge_publishes(WITH_TRAILERS), on_show(desk)) == (run.id, before)
    assert [curve.comparison for curve in result.curves] == [None, None]


def test_append_only_is_offered_to_a_pr_that_only_adds_points(desk):
    b, before = more_points(desk, SIBLING_KEY, 64), on_show(desk)
    assert remedy(b.check()).endswith("give each entry `append-only: true`.")
    text = "  description:\n    - More"
    b.world.push(b.pr, lambda edit: edit.replace_in_changelog(text, FLAG + text))
    run = b.sweep_and_pin()
    assert b.check().findings == []
    assert (b.merge_publishes(WITH_TRAILERS), on_show(desk)) == (run.id, before + 2)


@pytest.mark.parametrize(
    ("conc_end", "changes"), [(64, {"image": "example/new:2"}), (64, {"conc-start": 8}), (32, {})]
)
def test_append_only_is_not_offered_where_upstream_refuses_it(desk, conc_end, changes):
    assert "append-only" not in remedy(more_points(desk, SIBLING_KEY, conc_end, **changes).check())


def test_a_pr_that_lost_its_append_only_is_told_so_before_and_after_the_merge(desk):
    b = Bench(desk, SIBLING_KEY, **{"append-only": True})
    run = b.sweep_and_pin()
    assert b.check().findings == []
    b.world.push(b.pr, lambda edit: edit.replace_in_changelog(FLAG, ""))
    assert "has lost that since. Put `append-only: true` back" in remedy(b.check())
    lose_swept(b.world, "L9", b.pr, run)
    assert "has lost that since. Sweep the whole" in remedy(desk.plan(b.pr.url))


def test_a_recovery_names_the_keys_left_out(desk_for):
    assert f"together with {FIXED_KEY} (8 more jobs)" in remedy(desk_for("narrow-recovery").plan())


def test_a_conflict_does_not_hide_a_key_that_main_has_gained(desk_for):
    b = Bench(desk_for(lambda world: world.found(keys=(FIXED_KEY,))))
    b.sweep_and_pin()
    b.world.advance_main(SIBLING_KEY)
    assert stops(b.check()) == ["merge-conflict", "partial-coverage"]


def test_the_watch_does_not_page_for_a_conflict_alone(desk):
    b = Bench(desk, AGENTIC_KEY)
    b.sweep_and_pin()
    b.world.approve(b.pr)
    b.world.advance_main()
    assert stops(b.check()) == ["merge-conflict"]
    with desk.services() as services:
        assert (watch(services).checked, desk.host.notices) == (1, [])


def test_an_unreadable_dashboard_stops_a_complete_sweep(desk):
    b = Bench(desk, AGENTIC_KEY)
    b.sweep_and_pin()
    desk.settings["model_names"] = "kimik3=Unheard-Of"
    result = b.check()
    assert (result.outcome, ids(result)) == ("stopped", ["curves-unknown"])
    assert b.check("curves-unknown").outcome == "ready"


def test_shows_how_the_numbers_move_and_warns_of_a_large_drop(desk):
    b = Bench(desk, FIXED_KEY, SIBLING_KEY)
    b.sweep_and_pin()
    assert b.check().findings == []
    for each in shown(desk.world.dashboard.runs.values()):
        each.point["metrics"]["tput_per_gpu"] *= 2
    result = b.check()
    assert (result.outcome, ids(result)) == ("ready", ["large-drop"])
    assert format_preflight(result).count("at 8 points in common, throughput -") == 2
    assert desk.host.pages[f"preflight-pr-{b.pr.number}"].count("data:image/svg+xml") == 2


def test_the_scenario_stops(desk_for):
    b = Bench(desk := desk_for("narrow-sweep"))
    b.pr = next(pr for pr in desk.world.hub.pulls.values() if pr.url == desk.box.target)
    assert ids(b.check()) == ["partial-coverage"]
