"""A swap result: the time that vLLM takes to copy blocks of its KV cache."""

from dataclasses import dataclass
from typing import Any

from reingest.collectivex import rules
from reingest.collectivex.values import dig, is_integer, is_number
from reingest.findings import Finding
from reingest.findings.collectivex import (
    BAD_SWAP_LATENCY,
    BAD_SWAP_METHOD,
    BAD_SWAP_ROW,
    BAD_SWAP_RUNTIME,
)

OPERATION = "vllm._custom_ops.swap_blocks"
TIMING = "drained-wall-clock-including-submission-and-synchronization"
POINT_FIELDS = ("direction", "layout", "block_bytes", "num_blocks", "seed")
_SIZE_FIELDS = ("block_bytes", "num_blocks", "payload_bytes")
_RUNTIME_FIELDS = ("device", "torch", "vllm", "image")
_PERCENTILES = ("p50", "p90", "p95", "p99")


@dataclass(frozen=True)
class Swap:
    points: tuple[tuple[Any, ...], ...]  # the POINT_FIELDS of each well-formed row


def read_swap(path: str, content: Any) -> tuple[Swap, list[Finding]]:
    rows = content["cases"] if isinstance(content.get("cases"), list) else []
    method = {
        f"operation must be {OPERATION}": content.get("operation") == OPERATION,
        f"timing must be {TIMING}": content.get("timing") == TIMING,
        "cases must be an array with a row": bool(rows),
        "iterations must be an integer above 0": is_integer(content.get("iterations"), 1),
        "warmup must be an integer, 0 or more": is_integer(content.get("warmup"), 0),
    }
    runtime = {
        f"runtime.{name} must be a string": isinstance(dig(content, f"runtime.{name}"), str)
        for name in _RUNTIME_FIELDS
    }
    points, bad_rows, bad_latencies = [], [], []
    for index, row in enumerate(rows):
        place = f"cases[{index}]."
        if problems := rules.unmet(_row_demands(row), place):
            bad_rows += problems
        else:
            points.append(tuple(row[name] for name in POINT_FIELDS))
        bad_latencies += rules.unmet(_latency_demands(row, content.get("iterations")), place)
    return Swap(tuple(points)), [
        *rules.require(BAD_SWAP_METHOD, path, method),
        *rules.require(BAD_SWAP_RUNTIME, path, runtime),
        *rules.report(BAD_SWAP_ROW, path, bad_rows),
        *rules.report(BAD_SWAP_LATENCY, path, bad_latencies),
    ]


def _row_demands(row: Any) -> dict[str, bool]:
    sizes = {
        f"{name} must be an integer above 0": is_integer(dig(row, name), 1) for name in _SIZE_FIELDS
    }
    return {
        "direction must be h2d, d2h or d2d": dig(row, "direction") in ("h2d", "d2h", "d2d"),
        "layout must be contiguous or random": dig(row, "layout") in ("contiguous", "random"),
        **sizes,
        "payload_bytes must be block_bytes times num_blocks": not all(sizes.values())
        or row["payload_bytes"] == row["block_bytes"] * row["num_blocks"],
        "seed must be an integer": is_integer(dig(row, "seed")),
        "correctness_passed must be true": dig(row, "correctness_passed") is True,
    }


def _latency_demands(row: Any, iterations: Any) -> dict[str, bool]:
    times = [dig(row, f"latency.percentiles_us.{name}") for name in _PERCENTILES]
    samples = dig(row, "latency.sample_count")
    rising = all(map(is_number, times)) and times[0] > 0 and times == sorted(times)
    return {
        "latency.percentiles_us must have 0 < p50 <= p90 <= p95 <= p99": rising,
        "latency.sample_count must equal iterations": is_number(samples) and samples == iterations,
    }
