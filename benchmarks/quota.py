"""What one recovery asks of GitHub, by a virtual clock on which upstream takes life-like times."""

from collections.abc import Callable
from datetime import datetime

from benchmarks.inputs import USUAL, Repository
from benchmarks.measuring import expect, scratch
from benchmarks.tables import megabytes, table
from flows.recover import run_recovery
from reingest.consent import Consent
from reingest.findings import Outcome
from reingest.recovery.context import RecoveryRequest
from reingest.recovery.state import Recovery
from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.github.actions import Step
from reingest.sandbox.github.model import REPO, Event
from reingest.sandbox.github.runs import Process, Run, Workflow
from reingest.sandbox.scenarios.large_sweep import large_sweep
from reingest.sandbox.scenarios.newest import trailers_missing
from reingest.sandbox.scenarios.recovery import recent_loss
from reingest.sandbox.server import Sandbox
from reingest.sandbox.state import State
from reingest.sandbox.upstream.mixes import M3, P1
from reingest.sandbox.wire import Json
from reingest.sandbox.world import World
from reingest.services import Services
from reingest.settings import configure

SLOW_CHECK = Workflow(REPO, "slow.yml", "Slow")
SLOW_SECONDS = 30 * 60
LAGS = range(10)  # seconds, so that the check ends at each moment between two polls
COLUMNS = ("Recovery", "API requests", "Quota, less downloads", "Downloads", "Downloaded MB")


def report(seed: int) -> str:
    ledgers = {
        "recovery-workflow": _recover(trailers_missing)[0],
        "merge-ingest": _recover(recent_loss)[0],
        "push-sweep": _recover(lambda world: recent_loss(world, P1))[0],
        f"merge-ingest, {USUAL.artifacts} artifacts": _recover(
            lambda world: Repository.found(world, USUAL, seed).lose_an_ingest()
        )[0],
        "merge-ingest, 2,000 artifacts": _recover(large_sweep)[0],
    }
    waits = [_wait(SLOW_SECONDS + lag) for lag in LAGS]
    quota, noticed, merged = map(max, zip(*waits, strict=True))
    return (
        f"{table(COLUMNS, (_row(*each) for each in ledgers.items()))}\n\n"
        f"In the worst of {len(LAGS)} trials, a check of 30 minutes adds "
        f"{quota - _quota(ledgers['merge-ingest'])} to the quota. Its end is noticed after "
        f"{noticed:.0f} s, and the merge follows it by {merged:.0f} s."
    )


def _recover(story: Callable[[World], object]) -> tuple[Json, World]:
    clock = VirtualClock()
    with Sandbox.open(story, clock=clock) as box, scratch() as home:
        with Services(*configure({}, box.env, {}), clock=clock, home=home) as services:
            outcome = run_recovery(
                services, Recovery(RecoveryRequest(box.target), Consent(yes=True))
            ).outcome
        expect(outcome, Outcome.RECOVERED, "the recovery")
        whole_run = sum(artifact.size for artifact in box.world.incident.source.artifacts)
        return box.ledger() | {"whole_run_bytes": whole_run}, box.world


def _wait(seconds: float) -> tuple[int, float, float]:
    """The quota, and the seconds from a slow check's end to the next poll and to the merge."""
    ends: list[datetime] = []

    def check_slowly(state: State, event: Event) -> None:
        def script(run: Run) -> Process:
            yield from state.actions.job(run, "slow", seconds, [Step("Take long")])
            ends.append(state.now)

        if event.pr and event.action == "synchronize":
            state.actions.start(SLOW_CHECK, event, event.pr.title, script)

    def story(world: World) -> None:
        recent_loss(world, M3)
        world.listeners.append(check_slowly)

    ledger, world = _recover(story)
    later = [each for each in world.requests if each.at >= max(ends)]
    poll, merge = (
        next(each.at - max(ends) for each in later if each.request.path.endswith(ending))
        for ending in ("/actions/runs", "/merge")
    )
    return _quota(ledger), poll.total_seconds(), merge.total_seconds()


def _quota(ledger: Json) -> int:
    return int(ledger["quota_used"] - ledger["artifact_downloads"])


def _row(name: str, ledger: Json) -> list[object]:
    downloaded = f"{megabytes(ledger['artifact_bytes'])} of {megabytes(ledger['whole_run_bytes'])}"
    return [name, ledger["api_requests"], _quota(ledger), ledger["artifact_downloads"], downloaded]
