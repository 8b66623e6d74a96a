"""Converts a row of a sweep's artifacts to the row that the app stores."""

from reingest.sandbox.wire import Json

ALIASES = {"gptoss": "gptoss120b", "sglang-disagg": "mori-sglang", "atom-disagg": "mooncake-atom"}
ROLE_COLUMNS = ("{}_tp", "{}_ep", "{}_dp_attention", "{}_num_workers", "num_{}_gpu")
CONFIG_COLUMNS = (
    *("hardware", "framework", "model", "precision", "spec_method", "disagg", "is_multinode"),
    *(column.format(role) for role in ("prefill", "decode") for column in ROLE_COLUMNS),
)
# Every other numeric field of a benchmark row is a metric.
NON_METRIC_FIELDS = {*CONFIG_COLUMNS, "isl", "osl", "conc", "tp", "ep", "num_gpus"}
NON_METRIC_FIELDS |= {"num_requests_total", "num_requests_successful"}
EVAL_METRICS = ("score", "score_se", "em_strict", "em_flexible", "n_eff")
THROUGHPUT_METRICS = {
    "total_tput_tps": "tput_per_gpu",
    "input_tput_tps": "input_tput_per_gpu",
    "output_tput_tps": "output_tput_per_gpu",
}
# What the app stores for an agentic row without server counters. The sandbox's rows have none.
NO_SERVER_COUNTERS = {
    "server_profile_invalid": 1,
    "server_cache_incomplete": 1,
    "server_counter_status": "missing",
    "server_cache_available": False,
}


def map_benchmark_row(row: Json) -> Json:
    """Return the stored form of `row`, with `failed` true if the app skips it."""
    is_agentic = "scenario_type" in row
    offload_mode = "off" if row.get("kv_offloading", "none") == "none" else "on"
    metrics: Json = {
        name: value
        for name, value in row.items()
        if type(value) in (int, float) and name not in NON_METRIC_FIELDS
    }
    if is_agentic:
        metrics |= _map_agentic_metrics(row) | {"offload_mode": offload_mode}
    has_failed = (
        row.get("benchmark_outcome", {}).get("status") == "failed"
        or row.get("num_requests_successful") == 0
        or (row.get("require_power") is True and row.get("power_valid") != 1)
    )
    return _map_config(row) | {
        "benchmark_type": "agentic_traces" if is_agentic else "single_turn",
        "offload_mode": offload_mode,
        "image": row.get("image"),
        "recipe_fingerprint": row.get("recipe_fingerprint"),
        "metrics": metrics,
        "failed": has_failed,
    }


def map_eval_row(row: Json) -> Json:
    metrics = {name: row[name] for name in EVAL_METRICS if name in row}
    return _map_config(row) | {"task": row["task"], "metrics": metrics}


def _map_config(row: Json) -> Json:
    prefix = row.get("infmax_model_prefix") or row["model_prefix"]
    is_aggregated = bool(row.get("prefill_num_workers")) and row.get("decode_num_workers") == 0
    config = {
        "hardware": row["hw"].lower().removeprefix("cluster:").partition("-")[0],
        "framework": ALIASES.get(row["framework"], row["framework"]),
        "model": ALIASES.get(prefix, prefix),
        "precision": row["precision"],
        "spec_method": row["spec_decoding"],
        "disagg": bool(row.get("disagg") or row.get("decode_num_workers")) and not is_aggregated,
        "is_multinode": row["is_multinode"],
        "isl": row.get("isl"),
        "osl": row.get("osl"),
        "conc": row["conc"],
    }
    for role in ("prefill", "decode"):
        source_role = "prefill" if is_aggregated else role
        prefix = f"{source_role}_" if row["is_multinode"] else ""
        tp, ep = row[f"{prefix}tp"], row[f"{prefix}ep"]
        gpu_count = row.get(f"num_{source_role}_gpu", row.get("num_gpus", tp if tp > 1 else ep))
        dp_attention = row[f"{prefix}dp_attention"] == "true"
        values = tp, ep, dp_attention, row.get(f"{source_role}_num_workers", 0), gpu_count
        config |= zip((column.format(role) for column in ROLE_COLUMNS), values, strict=True)
    return config


def _map_agentic_metrics(row: Json) -> Json:
    request_metrics = row.get("request_metrics", {})
    metrics: Json = {
        f"{'median' if statistic == 'p50' else statistic}_{name}": value
        for name, statistics in request_metrics.get("latency", {}).items()
        for statistic, value in statistics.items()
    }
    for name, value in list(metrics.items()):
        if name.endswith("_itl") and value:
            metrics[name.replace("_itl", "_intvty")] = 1 / value
    throughput = request_metrics.get("throughput", {}).get("per_gpu", {})
    metrics |= {THROUGHPUT_METRICS[name]: value for name, value in throughput.items()}
    metrics["total_requests_completed"] = row.get("num_requests_successful")
    metrics["kv_offloading"] = row.get("kv_offloading", "none")
    if backend := row.get("kv_offload_backend"):
        metrics["kv_offload_backend"] = backend["name"] if isinstance(backend, dict) else backend
    return metrics | NO_SERVER_COUNTERS
