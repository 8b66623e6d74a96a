"""Which of a sweep's uploads a recovery reads, and what it makes of them."""

import pytest

from reingest.sandbox.scenarios.large_sweep import large_sweep
from reingest.sandbox.stories.losses import lose_swept
from reingest.sources.downloads import download_results
from tests.recoveries import after_founding, ids


@pytest.mark.parametrize(("artifacts", "quota"), [(200, 50), (2000, 100)])
def test_a_large_sweep_is_recovered_within_its_quota(desk_for, artifacts, quota):
    desk = desk_for(lambda world: large_sweep(world, artifacts))
    assert len(desk.world.incident.source.artifacts) == pytest.approx(artifacts, rel=0.02)
    report = desk.recover()
    assert (report.outcome, report.findings) == ("recovered", [])
    assert desk.counted("rows_published") == desk.counted("rows_expected") == report.proof.found
    assert desk.counted("quota_used") <= quota


def test_a_job_that_was_retried_on_another_runner_gives_its_later_row(desk_for):
    def retry_one_job(world):
        pr = world.open_pr()
        run = world.sweep(pr)
        job = next(each for each in run.artifacts if each.name.startswith("bmk_"))
        aggregate = next(each for each in run.artifacts if each.name == "results_bmk")
        [row], [rows] = job.files.values(), aggregate.files.values()
        retry = row | {"tput_per_gpu": 1234.5}
        world.wait(60)
        world.actions.upload(run, "bmk_a_runner_that_sorts_first", {"agg.json": retry})
        world.actions.upload(run, "results_bmk", {"agg_bmk.json": [retry, *rows]})
        lose_swept(world, "L1", pr, run)

    desk = desk_for(after_founding(retry_one_job))
    plan = desk.plan()
    assert (plan.outcome, ids(plan)) == ("planned", ["point-repeated"])
    with desk.services() as services:
        listed = services.github.actions.artifacts(desk.world.incident.source.id)
        speeds = [row.throughput for row in download_results(services, listed).rows]
    assert (len(speeds), speeds.count(1234.5)) == (8, 1)
