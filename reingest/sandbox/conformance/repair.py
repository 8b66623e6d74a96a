"""Plays one story, has reingest repair its loss, and checks the result in the sandbox's state."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from reingest.clock import Clock
from reingest.errors import Failure
from reingest.sandbox.conformance.stories import Loss, Story, wait_until_idle
from reingest.sandbox.faults import Faults
from reingest.sandbox.github.runs import Run
from reingest.sandbox.ledger import Ledger
from reingest.sandbox.server import Sandbox
from reingest.sandbox.upstream import app, videos
from reingest.sandbox.world import World

LOSS_AGE_SECONDS = 3 * 3600  # reingest does not repair an ingest that may still be in flight
LOG_TAIL_LINES = 4


@dataclass(frozen=True)
class RepairRequest:
    variables: Mapping[str, str]  # the settings and the token for the sandbox
    home: Path  # one for each sandbox, because the cache is keyed by run ids
    clock: Clock
    target: str
    route: str


# Runs reingest's recovery. Raises `Failure` unless it reports `recovered` by the requested route.
Recover = Callable[[RepairRequest], None]


@dataclass(frozen=True)
class StoryResult:
    runs: list[Run]  # of the loss and of the repair, in both repositories
    errors: list[str]


def play_story(sandbox: Sandbox, story: Story, key: str, recover: Recover) -> StoryResult:
    world = sandbox.world
    world.faults = Faults()
    first_index = repair_index = len(world.actions.runs)
    try:
        loss = story.lose_ingest(world, key)
        world.timeline.clock.sleep(LOSS_AGE_SECONDS)
        world.ledger, repair_index = Ledger(), len(world.actions.runs)
        home, clock = world.store.path.with_name("client-home"), world.timeline.clock
        recover(RepairRequest(sandbox.env, home, clock, loss.pr.url, story.route))
        wait_until_idle(world)
        errors = list(_check_publication(world, story, loss))
    except Exception as error:
        errors = [describe_error(error)]
    runs = list(world.actions.runs.values())
    if errors:
        errors += describe_failed_steps(runs[repair_index:])
    return StoryResult(runs[first_index:], errors)


def describe_error(error: Exception) -> str:
    """A revision can break any assumption of the suite, so every exception fails only its case."""
    return str(error) if isinstance(error, Failure) else f"unexpected {error!r}"


def describe_failed_steps(runs: list[Run]) -> Iterator[str]:
    """Yield the name and the end of the log of the first failed step of each job of `runs`."""
    for job in (job for run in runs for job in run.jobs):
        if failed_steps := [name for name, result in job.steps.items() if result == "failure"]:
            log = next((text for _, text in job.log if "##[error]" in text), "")
            tail = log.rpartition("##[endgroup]")[2].strip().splitlines()[-LOG_TAIL_LINES:]
            yield f"{job.run.workflow.file}: step '{failed_steps[0]}' failed: {' '.join(tail)}"


def _check_publication(world: World, story: Story, loss: Loss) -> Iterator[str]:
    """Yield each difference between the sandbox's state and a complete repair of `loss`."""
    pr_count = int(story.route == "recovery-pr")
    stored_run = world.dashboard.runs.get(loss.source.id)
    bundles = set(videos.bundles(world, loss.source))
    comparisons: dict[str, tuple[object, object]] = {
        "GPU jobs started": (world.ledger.gpu_jobs_started, 0),
        "PRs opened": (world.ledger.recovery_prs, pr_count),
        "PRs merged": (world.ledger.merges, pr_count),
        "video bundles stored": (len(world.stored_videos.get(loss.source.id, ())), len(bundles)),
    }
    if not bundles:
        row_count = len(app.benchmark_rows(loss.source.get_attempt(loss.attempt).kept(world.now)))
        comparisons |= {
            "rows stored": (len(stored_run.points) if stored_run else 0, row_count),
            "attempt stored": (stored_run and stored_run.attempt, loss.attempt),
            "stored as append-only": (stored_run and stored_run.append_only, loss.append_only),
        }
    for name, (actual, expected) in comparisons.items():
        if actual != expected:
            yield f"{name}: {actual}, expected {expected}"
