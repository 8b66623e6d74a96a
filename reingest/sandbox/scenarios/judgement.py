"""Losses where publishing the sweep may be the wrong thing to do."""

from reingest.sandbox.scenario import Scenario
from reingest.sandbox.scenarios.recovery import recent_loss
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.stories.recoveries import recover
from reingest.sandbox.upstream.configs import FIXED_KEY, SIBLING_KEY
from reingest.sandbox.world import World


def config_drift(world: World) -> None:
    """The PR changed a server argument after its sweep."""
    world.found()
    world.at(hours_ago=6)
    pr = world.open_pr()
    source = world.sweep(pr)
    world.push(pr, lambda edit: edit.retune(FIXED_KEY), "Give the cache more memory [skip-sweep]")
    world.settle()
    lose_swept(world, "L1", pr, source)


def superseded(world: World) -> None:
    """A later PR has published newer results for the same curves."""
    world.found()
    world.at(days_ago=2)
    lose(world)
    world.at(days_ago=1)
    world.advance_main(FIXED_KEY)


def partial_sweep(world: World) -> None:
    """The sweep is green, but lacks two points that the published curve has."""
    world.found()
    world.at(hours_ago=6)
    world.faults.resultless_gpu_jobs = 2
    lose(world)


def narrow_recovery(world: World) -> None:
    """The lost sweep is complete, but leaves out another key of its curves."""
    world.found(keys=(FIXED_KEY, SIBLING_KEY))
    world.at(hours_ago=6)
    lose(world, "L1", SIBLING_KEY)


def already_recovered(world: World) -> None:
    """A maintainer has recovered the loss by hand. Its run stays red."""
    recover(world, recent_loss(world))


def main_merged_in(world: World) -> None:
    """After its sweep the PR only merged main, which had moved."""
    world.found()
    world.at(hours_ago=6)
    pr = world.open_pr()
    source = world.sweep(pr)
    world.advance_main()
    world.merge_main_into(pr)
    world.settle()
    lose_swept(world, "L1", pr, source)


SCENARIOS = [
    Scenario.of(story)
    for story in (
        config_drift,
        superseded,
        partial_sweep,
        narrow_recovery,
        already_recovered,
        main_merged_in,
    )
]
