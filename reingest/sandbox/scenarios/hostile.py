"""An ordinary loss, and a GitHub that gets in the way of its recovery."""

from reingest.sandbox.faults import BAD_GATEWAY, COMMENT, MERGE, OPEN_PR
from reingest.sandbox.scenario import Scenario
from reingest.sandbox.scenarios.recovery import recent_loss
from reingest.sandbox.world import OPERATOR, World


def main_moves(world: World) -> None:
    """Main gains a changelog entry once the recovery PR is open, and another as it is merged."""
    recent_loss(world)
    world.faults.after(OPEN_PR, world.advance_main)
    world.faults.before(MERGE, world.advance_main)


def merge_502(world: World) -> None:
    """The merge goes through, but its reply is a 502."""
    recent_loss(world)
    world.faults.after(MERGE, BAD_GATEWAY)


def rate_limited(world: World) -> None:
    """The quota runs out twice and the secondary limit strikes twice, as 403 and as 429."""
    recent_loss(world)
    before, quota = world.faults.before, world.quota
    before("GET /repos/", lambda: quota.exhaust(OPERATOR, 120, 403), nth=3)
    before(OPEN_PR, lambda: quota.throttle(30, 429))
    before(COMMENT, lambda: quota.throttle(45, 403, retry_after=False))
    before(MERGE, lambda: quota.exhaust(OPERATOR, 60, 429))


def flaky_api(world: World) -> None:
    """One reply in five fails, writes included, and half of those have had their effect."""
    recent_loss(world)
    world.faults.flaky(1 / 5)


SCENARIOS = [Scenario.of(story) for story in (main_moves, merge_502, rate_limited, flaky_api)]
