"""The counts that the dashboard's list of runs shows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from reingest.collectivex.attempts import Attempt
from reingest.collectivex.cases import Case
from reingest.collectivex.results import Result
from reingest.collectivex.swaps import Swap
from reingest.collectivex.values import is_number

# A commit is ingested whole or not at all, so these are the same for every run.
RUN_ATTEMPT = 1
CONCLUSION = "success"


def count_results(cases: Sequence[Case], results: Sequence[Result]) -> dict[str, Any]:
    """Returns a run's summary, without its id and its time, which come from the commit."""
    attempts = _attempts_by_case(results)
    shown = [
        (case, outcome)
        for case in cases
        if case.id and case.kind != "swap" and (outcome := _outcome(case, attempts.get(case.id)))
    ]
    outcomes = Counter(outcome for _, outcome in shown)
    kv_outcomes = [outcome for case, outcome in shown if case.kind == "kv"]
    swaps = [(r.sku, r.measurement) for r in results if isinstance(r.measurement, Swap)]
    swap_points = sum(len(swap.points) for _, swap in swaps)
    swap_cases = sum(case.kind == "swap" for case in cases)
    measured = outcomes["success"] + len(swaps)
    covered = {case.sku for case, outcome in shown if outcome == "success"}
    terminal = sum(_terminal_points(c, outcome, attempts.get(c.id)) for c, outcome in shown)
    return {
        "run_attempt": RUN_ATTEMPT,
        "conclusion": CONCLUSION,
        "covered_skus": sorted(covered | {sku for sku, _ in swaps}),
        "requested_cases": len(shown) + swap_cases,
        "measured_cases": measured,
        "requested_points": sum(len(case.points) for case, _ in shown) + swap_points,
        "terminal_points": terminal + swap_points,
        "terminal_counts": {
            "measured": measured,
            "unsupported": outcomes["unsupported"],
            "failed": outcomes["failed"] + outcomes["invalid"] + outcomes["diagnostic"],
        },
        "swap_cases": {"requested": swap_cases, "measured": len(swaps)},
        "kv_cases": {"requested": len(kv_outcomes), "measured": kv_outcomes.count("success")},
    }


def _attempts_by_case(results: Sequence[Result]) -> dict[str, Attempt]:
    """Picks each case's attempt as the dashboard does: a success in any pool, or else the first."""
    attempts = [(r.case_id, r.measurement) for r in results if isinstance(r.measurement, Attempt)]
    attempts.sort(key=lambda pair: (pair[1].status != "success", pair[1].status is None))
    return dict(reversed(attempts))


def _outcome(case: Case, attempt: Attempt | None) -> str | None:
    if attempt:
        return attempt.status
    return "unsupported" if case.disposition == "unsupported" else "pending"


def _terminal_points(case: Case, outcome: str, attempt: Attempt | None) -> int:
    """Counts the points with a final answer, which includes those past the largest measured."""
    if outcome != "success" or attempt is None:
        return 0 if outcome == "pending" else len(case.points)
    if not attempt.measured_points:
        return 0
    largest = max(attempt.measured_points)
    return sum(p in attempt.measured_points or p > largest for p in filter(is_number, case.points))
