"""The figures by which two measurements of a point are compared, under the dashboard's names."""

from collections.abc import Mapping
from typing import Any

from reingest.dashboard.client import PublishedPoint
from reingest.results.benchmarks import Row

Metrics = dict[str, float]

THROUGHPUT = "tput_per_gpu"
INTERACTIVITY = "median_intvty"
_STATISTICS = ("median", "p90", "p99", "p99.9")
_COMPARED = (
    THROUGHPUT,
    *(f"{statistic}_{name}" for name in ("intvty", "ttft", "e2el") for statistic in _STATISTICS),
)
_FULL_RESPONSE = "full_response_itl"


def measured(row: Row) -> Metrics:
    return _compared(_flat(row) | {THROUGHPUT: row.throughput})


def published(point: PublishedPoint) -> Metrics:
    return _compared(point.metrics)


def baseline(point: PublishedPoint, row: Row) -> Metrics:
    """Returns the point's figures that can be compared with the row's.

    Agentic interactivity has had two definitions, and is left out where they differ.
    """
    marker = f"median_{_FULL_RESPONSE}"
    alike = (marker in point.metrics) == (marker in _flat(row))
    return {name: v for name, v in published(point).items() if alike or "intvty" not in name}


def _flat(row: Row) -> dict[str, Any]:
    """Flattens a row as the app does, which also derives an agentic row's interactivity."""
    flat = dict(row.raw)
    for name, statistics in _mapping(_mapping(flat.get("request_metrics")).get("latency")).items():
        for statistic, value in _mapping(statistics).items():
            flat[f"{'median' if statistic == 'p50' else statistic}_{name}"] = value
    delay = _FULL_RESPONSE if f"median_{_FULL_RESPONSE}" in flat else "itl"
    if row.identity.agentic and f"median_{delay}" in flat:
        for statistic in _STATISTICS:
            seconds = _positive(flat.get(f"{statistic}_{delay}"))
            flat[f"{statistic}_intvty"] = seconds and 1 / seconds
    return flat


def _compared(values: Mapping[str, Any]) -> Metrics:
    return {name: number for name in _COMPARED if (number := _positive(values.get(name)))}


def _mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _positive(value: Any) -> float | None:
    """Returns the value as a number, if its size keeps every ratio finite and every cell short."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 1e-9 < number < 1e12 else None
