"""Many merges, among which a scan has to find the losses."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice, product
from random import Random

from reingest.sandbox.scenario import Scenario
from reingest.sandbox.stories import decoys
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.stories.recoveries import recover
from reingest.sandbox.upstream.configs import HARDWARE, STANDING_KEYS
from reingest.sandbox.upstream.dashboard import MODELS
from reingest.sandbox.world import World

QUARTER_LOSSES = ("L1", "L1", "L3", "L4", "L6", "L7", "L8", "L9", "L10", "L10", "L11", "L13")
QUARTER_DECOYS = ("link-only", "link-only", "whitespace", "revert", "retired", "foreign")
RECOVERED_BY_HAND = 3
# Two decoys and each recovery take a second merge.
EVENTFUL_MERGES = len(QUARTER_LOSSES) + len(QUARTER_DECOYS) + 2 + 2 * RECOVERED_BY_HAND
SHARE_WITH_AN_ENTRY = 0.6
ON_CALL_LOSSES = ("L1", "L10", "L11", "L3", "L8")


def busy_quarter(world: World, merges: int = 500, seed: int = 0) -> None:
    """500 merges in 90 days: 12 lost their ingest, and others only look as if they had."""
    world.found(days_ago=120)
    merge_for_a_quarter(world, merges, seed)


def merge_for_a_quarter(world: World, merges: int, seed: int) -> None:
    dice, keys = Random(seed), _unused_keys()

    def routine() -> object:
        if dice.random() < SHARE_WITH_AN_ENTRY:
            return world.advance_main(dice.choice(STANDING_KEYS))
        return decoys.edit_docs(world)

    def lose_and_recover(by_helper: bool) -> None:
        recover(world, lose(world, "L1", next(keys)), by_helper)
        world.incidents.pop()

    events: list[Callable[[], object]] = [
        *(partial(lose, world, cause, next(keys)) for cause in QUARTER_LOSSES),
        *(partial(decoys.DECOYS[name], world) for name in QUARTER_DECOYS),
        *(partial(lose_and_recover, number == 0) for number in range(RECOVERED_BY_HAND)),
        *[routine] * (merges - EVENTFUL_MERGES),
    ]
    dice.shuffle(events)
    moments = sorted((dice.uniform(1, 88) for _ in events), reverse=True)
    for days_ago, event in zip(moments, events, strict=True):
        world.at(days_ago)
        event()


def on_call(world: World, incidents: int = 3) -> None:
    """A few recent losses, each of which needs another repair."""
    world.found(days_ago=3 + incidents / 8)
    world.at(hours_ago=3 * incidents + 2)
    for cause, key in zip(islice(cycle(ON_CALL_LOSSES), incidents), _unused_keys(), strict=False):
        lose(world, cause, key)


def _unused_keys() -> Iterator[str]:
    """Configs with curves of their own, so that no other merge supersedes their results."""
    models = [keys[0] for keys in MODELS.values()][:4]
    for precision, hardware, model in product(("fp8", "fp4"), HARDWARE[4:] + HARDWARE[:2], models):
        yield f"{model}-{precision}-{hardware}-vllm"


SCENARIOS = [Scenario.of(story, flow="scan") for story in (busy_quarter, on_call)]
