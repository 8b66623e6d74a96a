"""Open pull requests and their sweeps."""

from reingest.sandbox.scenario import Scenario
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, OTHER_KEY, SIBLING_KEY
from reingest.sandbox.world import World


def preflight_no_pin(world: World) -> None:
    """A PR is swept and approved, but nobody has pinned its sweep."""
    world.found()
    world.at(hours_ago=6)
    pr = world.open_pr()
    world.sweep(pr)
    world.approve(pr)
    world.target = pr.url


def narrow_sweep(world: World) -> None:
    """A PR's sweep is complete and pinned, but leaves out another key of its curves."""
    world.found(keys=(FIXED_KEY, SIBLING_KEY))
    world.at(hours_ago=6)
    pr = world.open_pr(SIBLING_KEY)
    world.pin(pr, world.sweep(pr))
    world.approve(pr)
    world.settle()
    world.target = pr.url


def sweep_report(world: World) -> None:
    """A sweep of three published configs has finished, with one failed job."""
    world.found()
    world.at(hours_ago=6)
    world.faults.failing_gpu_jobs = 1
    world.target = world.sweep(world.open_pr(FIXED_KEY, AGENTIC_KEY, OTHER_KEY)).url


SCENARIOS = [
    Scenario.of(preflight_no_pin, "preflight"),
    Scenario.of(narrow_sweep, "preflight"),
    Scenario.of(sweep_report, "report"),
]
