"""Weeks in which a snapshot is due."""

from reingest.sandbox.faults import BAD_GATEWAY
from reingest.sandbox.scenario import Scenario
from reingest.sandbox.world import World

START_SWEEP = r"POST .*/e2e-tests\.yml/dispatches$"
JOBS_OF_A_KEY = 8


def snapshot(world: World) -> None:
    """The pilot configs were last measured days ago."""
    world.found()
    world.sweep_seconds = 600


def snapshot_key_failed(world: World) -> None:
    """Every job of one key fails, so its curves stay as they are."""
    snapshot(world)
    world.faults.failing_gpu_jobs = JOBS_OF_A_KEY


def snapshot_partial(world: World) -> None:
    """Two jobs fail, and a published curve would lose their points."""
    snapshot(world)
    world.faults.failing_gpu_jobs = 2


def snapshot_lost_reply(world: World) -> None:
    """The sweep's dispatch is applied and answered with 502, and its run shows up late."""
    snapshot(world)
    world.faults.after(START_SWEEP, BAD_GATEWAY)
    world.faults.e2e_delay = 90


SCENARIOS = [
    Scenario.of(story, "snapshot")
    for story in (snapshot, snapshot_key_failed, snapshot_partial, snapshot_lost_reply)
]
