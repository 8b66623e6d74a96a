"""The first commands that a newcomer types, beside the least that Prefect costs by default."""

import sys

from benchmarks.measuring import REINGEST, Operator, expect, run, scratch, typical
from benchmarks.tables import cost_table
from reingest.sandbox.server import Sandbox

EMPTY_FLOW = "from prefect import flow; flow(lambda: None, name='empty')()"


def report(seed: int) -> str:
    demo = typical(REINGEST, "demo", "--json")
    expect(demo.document["outcome"], "recovered", "the demo")
    costs = {
        "`--help`": typical(REINGEST, "--help"),
        "`check gate`": typical(REINGEST, "check", "gate", "--action", "synchronize"),
        "`demo`": demo,
    }
    with Sandbox.open() as box, scratch() as home:
        costs["`setup`, new database"] = Operator(box, home).run("setup")
    with scratch() as home:
        for state in ("new", "existing"):
            costs[f"An empty flow on Prefect's temporary server, {state} database"] = run(
                sys.executable, "-c", EMPTY_FLOW, env={"PREFECT_HOME": str(home)}
            )
    return cost_table(costs)
