"""The scenarios that `reingest demo` and `reingest sandbox` offer."""

from reingest.errors import BadInput
from reingest.sandbox.scenario import Scenario
from reingest.sandbox.scenarios import (
    collectivex,
    hostile,
    judgement,
    large_sweep,
    newest,
    recovery,
    snapshot,
    sweeps,
    unattended,
    upstream_changes,
    withdrawal,
)

__all__ = ["DEFAULT", "SCENARIOS", "Scenario", "find"]

DEFAULT = "forgot-reuse"
SCENARIOS: dict[str, Scenario] = {
    scenario.name: scenario
    for module in (
        recovery,
        large_sweep,
        newest,
        judgement,
        upstream_changes,
        unattended,
        snapshot,
        sweeps,
        withdrawal,
        collectivex,
        hostile,
    )
    for scenario in module.SCENARIOS
}


def find(name: str) -> Scenario:
    if name not in SCENARIOS:
        raise BadInput(f"there is no scenario {name!r}; choose one of {', '.join(SCENARIOS)}")
    return SCENARIOS[name]
