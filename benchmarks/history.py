"""The scan, whose input is the number of merges."""

from benchmarks.inputs import FOUNDED_DAYS_AGO, TENFOLD, USUAL, Size, enlarge, pack
from benchmarks.measuring import Costs, Operator, expect, scratch
from benchmarks.tables import cost_table, growth_table, megabytes
from reingest.sandbox.scenarios.unattended import merge_for_a_quarter
from reingest.sandbox.server import Sandbox
from reingest.sandbox.world import World


def report(seed: int) -> str:
    usual, tenfold = (_measure(size.merges, 0, seed) for size in (USUAL, TENFOLD))
    large = _measure(USUAL.merges, USUAL.changelog_bytes, seed)
    return (
        f"{growth_table(usual, tenfold)}\n\n"
        f"{USUAL.merges} merges on a changelog of {megabytes(USUAL.changelog_bytes)} MB:\n\n"
        f"{cost_table(large)}"
    )


def _measure(merges: int, changelog_bytes: int, seed: int) -> Costs:
    def story(world: World) -> None:
        world.found(days_ago=FOUNDED_DAYS_AGO)
        enlarge(world, Size(changelog_bytes, keys=2, artifacts=0), seed)
        merge_for_a_quarter(world, merges, seed)
        pack(world)

    with Sandbox.open(story) as box, scratch() as home:
        operator = Operator(box, home)
        first = operator.run("scan", "--json")
        found = {incident["pr"] for incident in first.document["incidents"]}
        expect(found, {incident.pr.number for incident in box.world.incidents}, "incidents")
        oldest = next(each for each in box.world.incidents if each.cause == "L1").pr.url
        operator.run("plan", oldest)
        return {
            "`scan`, empty cache": first,
            "`scan`": operator.typical("scan"),
            "`plan` of an old merge": operator.typical("plan", oldest),
        }
