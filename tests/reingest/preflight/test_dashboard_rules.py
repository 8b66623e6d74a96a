"""Each forecast is compared with what the sandbox's dashboard displays after the merge."""

from collections import Counter

import pytest

from reingest.sandbox.upstream.configs import FIXED_KEY, SIBLING_KEY
from tests.recoveries import ids
from tests.tasks.test_preflight import Bench

MTP_KEY, DRAFT_KEY = (f"kimik3.1-fp4-b300-vllm-{method}-agentic" for method in ("mtp", "draft"))


def count_displayed_points(world):
    return Counter(row.run.source.id for row in world.dashboard.list_displayed_points())


def merge_pr(bench):
    bench.world.merge(bench.pr)
    bench.world.settle()


def test_append_extends_line_with_two_images(desk_for):
    def write_story(world):
        world.found(keys=(FIXED_KEY, SIBLING_KEY))
        pr = world.open_pr(FIXED_KEY, SIBLING_KEY)
        world.push(pr, lambda edit: edit.set_field(SIBLING_KEY, "image", "example/sglang:second"))
        world.settle()
        world.publish(pr)
        world.wait(86400)

    bench = Bench(desk_for(write_story), FIXED_KEY, **{"append-only": True})
    counts_before, run = count_displayed_points(bench.world), bench.sweep_and_pin()
    result = bench.check()
    assert (result.outcome, {curve.effect for curve in result.curves}) == ("ready", {"extends"})
    merge_pr(bench)
    added_count = sum(curve.points_after - curve.points_before for curve in result.curves)
    assert count_displayed_points(bench.world) == counts_before + Counter({run.id: added_count})


def test_sweep_of_one_drafter_graph_keeps_the_other(desk_for):
    bench = Bench(desk_for(lambda world: world.found(keys=(MTP_KEY, DRAFT_KEY))), DRAFT_KEY)
    point_count, run = count_displayed_points(bench.world).total(), bench.sweep_and_pin()
    result = bench.check()
    assert (result.outcome, result.findings) == ("ready", [])
    merge_pr(bench)
    [curve], counts = result.curves, count_displayed_points(bench.world)
    assert curve.curve.endswith("drafter:csplash")
    assert (counts.total(), counts[run.id]) == (point_count, curve.points_after)


def test_withheld_row_is_a_lost_point(desk_for):
    bench = Bench(desk_for(lambda world: world.found(keys=(FIXED_KEY,))), FIXED_KEY)
    point_count = count_displayed_points(bench.world).total()
    bench.world.faults.invalid_power_rows = 1
    bench.sweep_and_pin()
    result = bench.check()
    assert result.outcome == "stopped"
    assert {"row-failed", "points-missing", "partial-coverage"} <= set(ids(result))
    merge_pr(bench)
    predicted_count = sum(curve.points_after for curve in result.curves)
    assert count_displayed_points(bench.world).total() == predicted_count == point_count - 1
    assert bench.desk.plan(bench.pr.url).outcome == "already-published"


@pytest.mark.parametrize(
    ("old_model", "new_model", "expected_ids"),
    [("glm5.3", "glm5.2", ["release-hidden"]), ("glm5", "glm5.1", [])],
)
def test_sweep_warns_if_it_hides_another_release(desk_for, old_model, new_model, expected_ids):
    desk = desk_for(lambda world: world.found(keys=(f"{old_model}-fp8-mi355x-sglang",)))
    bench = Bench(desk, f"{new_model}-fp8-mi355x-sglang")
    bench.sweep_and_pin()
    result = bench.check()
    assert (result.outcome, ids(result)) == ("ready", expected_ids)
