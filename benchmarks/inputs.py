"""A made-up InferenceX of a given size. The seed decides its configs, entries and merges."""

import subprocess
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import count, product
from random import Random

from reingest.sandbox.github.model import MAIN, pr_url
from reingest.sandbox.stories.losses import lose_swept
from reingest.sandbox.upstream.configs import HARDWARE, Config, dump
from reingest.sandbox.upstream.dashboard import MODELS
from reingest.sandbox.upstream.edits import Edit, entry_text
from reingest.sandbox.world import MAINTAINER, Incident, World

FOUNDED_DAYS_AGO = 121
SWEPT_SHAPES = 4  # at two lengths and four concurrencies, a key has 32 points
ARTIFACTS_PER_KEY = 65  # results and logs for each point, and an eval
MODEL_PREFIXES = [keys[0] for keys in MODELS.values()]
WORDS = ("raise", "lower", "enable", "the", "cache", "prefill", "decode", "batch", "attention")


@dataclass(frozen=True)
class Size:
    changelog_bytes: int = 1_200_000
    keys: int = 250
    artifacts: int = 200
    merges: int = 500

    def times(self, factor: int) -> "Size":
        return Size(*(factor * each for each in astuple(self)))

    @property
    def keys_per_sweep(self) -> int:
        return round(self.artifacts / ARTIFACTS_PER_KEY)


USUAL = Size()
TENFOLD = USUAL.times(10)


@dataclass(frozen=True)
class Repository:
    """Its sweeps name `swept`, whose results have been published once."""

    world: World
    swept: list[str]

    @classmethod
    def found(cls, world: World, size: Size, seed: int) -> "Repository":
        world.found(days_ago=FOUNDED_DAYS_AGO)
        swept = enlarge(world, size, seed)
        world.advance_main(*swept)
        world.at(days_ago=1)
        return cls(world, swept)

    def lose_an_ingest(self) -> Incident:
        """Main moves after the sweep and is merged in, so drift has something to judge."""
        world = self.world
        pull = world.open_pr(*self.swept)
        source = world.sweep(pull)
        world.advance_main()
        world.merge_main_into(pull)
        world.settle()
        return lose_swept(world, "L1", pull, source)


def enlarge(world: World, size: Size, seed: int) -> list[str]:
    """One commit brings main's files to their size. Returns keys for a sweep of that size."""
    dice, store = Random(seed), world.store
    real = product(MODEL_PREFIXES, ("fp4", "fp8"), HARDWARE, ["trt"])
    swept = dice.sample(["-".join(parts) for parts in real], size.keys_per_sweep)
    others = [_made_up_key(dice, number) for number in range(size.keys - len(swept))]
    edit = Edit(store, world.mix, store.main)
    for key in swept + others:
        config = Config.named(key, world.mix)
        shapes = SWEPT_SHAPES if key in swept else dice.randint(2, 8)
        edit.write(config.master, edit.read(config.master) + _block(config, shapes))
        edit.write(config.program, config.program_text())
    edit.append("\n".join(_entries(dice, others, size.changelog_bytes)))
    tree = store.edit(store.main, edit.files)
    grown = store.commit(tree, [store.main], "Grow\n", MAINTAINER, world.now)
    store.point(f"refs/heads/{MAIN}", grown)
    return swept


def pack(world: World) -> None:
    """As on GitHub, a fetch then finds its deltas ready, and does not wait for them."""
    subprocess.run(["git", "-C", world.store.path, "repack", "-adq", "--window=2"], check=True)


def _made_up_key(dice: Random, number: int) -> str:
    parts = map(dice.choice, (MODEL_PREFIXES, ("fp4", "fp8"), HARDWARE))
    return f"{'-'.join(parts)}-engine{number}"


def _block(config: Config, shapes: int) -> str:
    """With a wider search space than the sandbox's own: real configs average 1.5 KB."""
    head = config.block().partition("  scenarios:\n")[0]
    scenarios = config.scenarios()
    for lengths in scenarios["fixed-seq-len"]:
        [item] = lengths["search-space"]
        lengths["search-space"] = [
            item | {"tp": 2 ** (n % 4), "ep": 1 + n // 4, "dp-attn": False} for n in range(shapes)
        ]
    return head + dump({"_": {"scenarios": scenarios}}).removeprefix("_:\n") + "\n"


def _entries(dice: Random, keys: list[str], total_bytes: int) -> Iterator[str]:
    for number in count(2):
        lines = [" ".join(dice.choices(WORDS, k=14)) for _ in range(dice.randint(1, 6))]
        entry = entry_text(dice.sample(keys, 2), "…", pr_url(number % 2000), {})
        entry = entry.replace("…", "\n    - ".join(lines))
        yield entry
        if (total_bytes := total_bytes - len(entry) - 1) <= 0:
            return
