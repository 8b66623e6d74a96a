"""What upstream has added last: trailers, the recovery workflow, videos and stacked PRs."""

from reingest.sandbox.scenario import Scenario
from reingest.sandbox.scenarios.recovery import recent_loss
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.upstream.configs import AGENTIC_KEY, OTHER_KEY, VIDEO_KEY
from reingest.sandbox.upstream.mixes import M3
from reingest.sandbox.world import World


def trailers_missing(world: World) -> None:
    """An AgentX PR was pinned by comment, but squashed without the trailers."""
    recent_loss(world, M3, "L15", AGENTIC_KEY)


def append_only_lost(world: World) -> None:
    """An append-only PR was squashed without the trailers, and no PR can repeat its entry."""
    world.found()
    world.at(hours_ago=6)
    pr = world.open_pr(fields={"append-only": True})
    lose_swept(world, "L15", pr, world.sweep(pr))


def pinned_attempt(world: World) -> None:
    """A merge pinned attempt 1 and lost its dispatch. The sweep has since been re-run."""
    world.rerun(recent_loss(world, M3, "L10").source)
    world.settle()


def trailers_backlog(world: World) -> None:
    """Five PRs were squashed without the trailers: AgentX, append-only and fixed-length ones."""
    world.found(days_ago=12)
    world.at(days_ago=10)
    for hardware in ("b200", "b300", "h200"):
        lose(world, "L15", f"glm5-fp4-{hardware}-vllm-agentic")
    pr = world.open_pr(fields={"append-only": True})
    lose_swept(world, "L15", pr, world.sweep(pr))
    lose(world, "L15", OTHER_KEY)


def video_lost(world: World) -> None:
    """A PR that renders videos was merged without pinning its sweep."""
    recent_loss(world, M3, "L1", VIDEO_KEY)


def preflight_stacked(world: World) -> None:
    """A swept and pinned PR appends points to a curve whose own PR is still open."""
    world.found()
    world.at(hours_ago=6)
    key = "glm5-fp8-h200-vllm"
    child = world.open_pr(key, fields={"append-only": True}, on=world.open_pr(key))
    world.pin(child, world.sweep(child))
    world.target = child.url


SCENARIOS = [
    *map(Scenario.of, (trailers_missing, append_only_lost, pinned_attempt, video_lost)),
    Scenario.of(trailers_backlog, "scan"),
    Scenario.of(preflight_stacked, "preflight"),
]
