"""CollectiveX results that are committed to git."""

from reingest.sandbox.scenario import Scenario
from reingest.sandbox.stories.collectivex import (
    cases_file,
    commit_results,
    ep_case,
    measure,
    path_of,
    swap_case,
)
from reingest.sandbox.world import World


def collectivex(world: World) -> None:
    """Five commits of CollectiveX results: one measures nothing, and one is invalid."""
    first, second, third = ep_case("mi300x", "mori"), swap_case("mi300x"), ep_case("b200", "nccl")
    uncommitted = measure(third)
    uncommitted["provenance"]["source_dirty"] = True
    commits = {
        "List the CollectiveX cases": {"cases.json": cases_file(first, second, third)},
        "Measure MoRI on MI300X": {path_of(first): measure(first)},
        "Measure block swaps on MI300X": {path_of(second): measure(second)},
        "Measure NCCL on B200": {path_of(third): uncommitted},
        "Measure NCCL on B200 from a clean checkout": {path_of(third): measure(third, day=2)},
    }
    world.found(days_ago=len(commits) + 1)
    for number, (message, files) in enumerate(commits.items()):
        world.at(days_ago=len(commits) - number)
        commit_results(world, files, message)


SCENARIOS = [Scenario.of(collectivex, flow="collectivex")]
