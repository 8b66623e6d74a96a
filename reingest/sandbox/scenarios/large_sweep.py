"""A lost ingest whose sweep has two thousand artifacts."""

from itertools import islice, product

from reingest.sandbox.github.model import pr_url
from reingest.sandbox.scenario import Scenario
from reingest.sandbox.stories.losses import lose_swept
from reingest.sandbox.upstream.configs import HARDWARE, Config, dump
from reingest.sandbox.upstream.edits import Edit, entry_text
from reingest.sandbox.world import World

ARTIFACTS_PER_KEY = 65  # results and logs for each of 32 points, and an eval
MODELS = ("dsr1", "dsv4", "glm5", "qwen3.5")
TITLE = "Add TensorRT-LLM on every cluster"


def large_sweep(world: World, artifacts: int = 2000) -> None:
    """A PR with a thousand fixed-length jobs was merged without pinning its sweep."""
    world.found()
    world.at(hours_ago=6)
    names = map("-".join, product(MODELS, ("fp4", "fp8"), HARDWARE, ["trt"]))
    keys = list(islice(names, round(artifacts / ARTIFACTS_PER_KEY)))
    link = pr_url(world.hub.next_number)

    def add_configs(edit: Edit) -> None:
        for config in (Config.named(key, world.mix) for key in keys):
            edit.write(config.master, edit.read(config.master) + _with_four_sizes(config))
            edit.write(config.program, config.program_text())
        edit.append(entry_text(keys, TITLE, link, {}))

    pr = world.propose(TITLE, add_configs)
    lose_swept(world, "L1", pr, world.sweep(pr))


def _with_four_sizes(config: Config) -> str:
    scenarios = config.scenarios()
    for lengths in scenarios["fixed-seq-len"]:
        [item] = lengths["search-space"]
        lengths["search-space"] = [item | {"tp": tp} for tp in (1, 2, 4, 8)]
    head = config.block().partition("  scenarios:\n")[0]
    return head + dump({"_": {"scenarios": scenarios}}).removeprefix("_:\n") + "\n"


SCENARIOS = [Scenario.of(large_sweep)]
