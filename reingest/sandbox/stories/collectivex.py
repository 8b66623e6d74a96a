"""Made-up CollectiveX results, and the commits that people make of them."""

import json
from collections.abc import Mapping
from datetime import datetime
from random import Random

from reingest.sandbox.github.model import MAIN
from reingest.sandbox.wire import Json
from reingest.sandbox.world import CONTRIBUTOR, World

FOLDER = "collectivex/results"
LADDER = (128, 256, 512, 1024)
SOURCE = {"source_sha": "5eed" * 10, "source_dirty": False}
PARTS = ("dispatch", "stage", "combine", "roundtrip")
ITERATIONS = 20


def ep_case(sku: str, backend: str, ladder: tuple[int, ...] = LADDER) -> Json:
    case = {
        "case_id": f"{sku}-{backend}-ep8",
        "suite": "ep-core",
        "backend": backend,
        "ep": 8,
        "ladder": " ".join(map(str, ladder)),
    }
    return {"sku": sku, "disposition": "runnable", "reason": None, "case": case}


def swap_case(sku: str, layout: str = "random") -> Json:
    case = {"case_id": f"{sku}-swap-{layout}", "suite": "swap-blocks", "layout": layout}
    return {"sku": sku, "disposition": "runnable", "reason": None, "case": case}


def cases_file(*entries: Json) -> Json:
    return {"version": 1, "requested_cases": list(entries)}


def path_of(entry: Json) -> str:
    return f"{entry['sku']}/{entry['case']['case_id']}.json"


def measure(entry: Json, day: int = 1) -> Json:
    """A successful result. Each day gives other numbers."""
    dice = Random(f"{path_of(entry)} {day}")
    result = _swap(entry, dice) if entry["case"]["suite"] == "swap-blocks" else _ep(entry, dice)
    return result | {"generated_at": f"2026-10-{day % 28 + 1:02}T09:00:00+00:00"}


def commit_results(
    world: World,
    files: Mapping[str, Json | bytes | None],
    message: str = "Update the CollectiveX results",
    at: datetime | None = None,
) -> str:
    """Pushes a commit to main. A file that is None is removed."""
    encoded = {
        f"{FOLDER}/{path}": json.dumps(content) if isinstance(content, dict) else content
        for path, content in files.items()
    }
    with world.locked():
        store = world.store
        tree = store.edit(store.main, encoded)
        sha = store.commit(tree, [store.main], f"{message}\n", CONTRIBUTOR, at or world.now)
        world.hub.push(MAIN, sha, CONTRIBUTOR)
    return sha


def add_dispatch_listener(world: World, event_type: str = "ingest-collectivex") -> None:
    """Gives the app a workflow that `event_type` triggers. Today's app has none."""
    workflow = f"on:\n  repository_dispatch:\n    types: [{event_type}]\n"
    with world.locked():
        world.app_code.edits[".github/workflows/ingest-collectivex.yml"] = workflow
    world.advance_app("Ingest CollectiveX results on a dispatch")


def _ep(entry: Json, dice: Random) -> Json:
    case = entry["case"]
    rows = [
        {
            "tokens_per_rank": tokens,
            "global_tokens": tokens * case["ep"],
            "components": {
                part: {"availability": "measured", "percentiles_us": _percentiles(dice)}
                for part in PARTS
            },
            "byte_provenance": {part: {"total_logical_bytes": tokens * 7168} for part in PARTS},
            "token_rate_at_latency_percentile": _percentiles(dice),
        }
        for tokens in map(int, case["ladder"].split())
    ]
    return {
        "record_type": "case-attempt",
        "version": 1,
        "identity": {
            "case_id": case["case_id"],
            "case_factors": {"sku": entry["sku"], "case": dict(case)},
        },
        "provenance": dict(SOURCE),
        "runtime": {"vendor": "amd" if entry["sku"].startswith("mi") else "nvidia"},
        "implementation": {"name": case["backend"]},
        "outcome": {"status": "success", "reasons": []},
        "measurement": {"rows": rows},
    }


def _swap(entry: Json, dice: Random) -> Json:
    rows = [
        {
            "direction": direction,
            "layout": entry["case"]["layout"],
            "block_bytes": 4096,
            "num_blocks": 16,
            "payload_bytes": 4096 * 16,
            "seed": 0,
            "correctness_passed": True,
            "latency": {"sample_count": ITERATIONS, "percentiles_us": _percentiles(dice)},
        }
        for direction in ("h2d", "d2h", "d2d")
    ]
    software = {"device": "", "torch": "2.13.0", "vllm": "0.32.0", "image": "example/vllm:v0.32"}
    return {
        "schema": "collectivex-swap-blocks-v1",
        "case_id": entry["case"]["case_id"],
        "operation": "vllm._custom_ops.swap_blocks",
        "timing": "drained-wall-clock-including-submission-and-synchronization",
        "warmup": 4,
        "iterations": ITERATIONS,
        "runtime": {"sku": entry["sku"], **software, **SOURCE},
        "cases": rows,
    }


def _percentiles(dice: Random) -> Json:
    times = sorted(dice.uniform(20, 900) for _ in range(4))
    return dict(zip(("p50", "p90", "p95", "p99"), times, strict=True))
