"""Curves that show what they should not."""

from reingest.sandbox.scenario import Scenario
from reingest.sandbox.stories.decoys import revert
from reingest.sandbox.upstream.configs import FIXED_KEY
from reingest.sandbox.world import World

SECOND_KEY = f"{FIXED_KEY}-tp4"  # feeds the same curves


def withdraw_reverted(world: World) -> None:
    """A PR was published and then reverted, and the dashboard still shows its results."""
    world.found()
    world.at(days_ago=2)
    pr = world.open_pr()
    world.publish(pr)
    revert(world, pr)
    world.target = pr.url


def hidden_curve(world: World) -> None:
    """Two keys feed the same curves, and a sweep of one has replaced the points of both."""
    world.found(days_ago=5)
    world.at(days_ago=4)
    world.publish(world.open_pr(FIXED_KEY, SECOND_KEY))
    world.at(days_ago=3)
    _publish_one_key(world)


def withdraw_uncovers(world: World) -> None:
    """Two narrow sweeps lie on a wide one, so purging the top one would only show the other."""
    hidden_curve(world)
    world.at(days_ago=2)
    _publish_one_key(world)


def _publish_one_key(world: World) -> None:
    pr = world.open_pr(FIXED_KEY)
    world.publish(pr)
    world.target = pr.url


SCENARIOS = [
    Scenario.of(hidden_curve, "scan"),
    Scenario.of(withdraw_reverted, "withdraw"),
    Scenario.of(withdraw_uncovers, "withdraw"),
]
