"""Serializes stored rows and runs as the dashboard's API does."""

from datetime import UTC, datetime

from reingest.sandbox.upstream.dashboard import ExternalRun, Shown, StoredRun
from reingest.sandbox.upstream.row_mapping import CONFIG_COLUMNS
from reingest.sandbox.wire import Json

SUMMARY_COLUMNS = ("model", "precision", "hardware", "framework", "spec_method", "disagg")
UNRECORDED_FIELDS = ("workers", "power_invalid_reasons", "power_audit")
UNRECORDED_FIELDS_OF_SPECULATION = ("spec_algorithm", "spec_draft_model")
FRAMEWORK_LABELS = {"vllm": "vLLM", "sglang": "SGLang", "tokenspeed": "TokenSpeed"}
DEPLOYMENT_PREFIXES = ("prefill_", "decode_", "kv_offload", "num_prefill_", "num_decode_")
DEPLOYMENT_FIELDS = {"disagg", "is_multinode", "offload_mode", "image", "recipe_fingerprint"}
DEPLOYMENT_FIELDS |= {"workers", "parallelism", "topology", "physical_chips"}
DEPLOYMENT_FIELDS |= {"pp", "dp", "dcp_size", "pcp_size"}


def serialize_benchmark(entry: Shown) -> Json:
    """Return a row of `/benchmarks`."""
    point, run = entry.point, entry.run
    has_github_url = not isinstance(run.source, ExternalRun)
    return _serialize_point(entry) | {
        "github_run_id": str(run.source.id) if has_github_url else None,
        "github_run_attempt": run.attempt if has_github_url else None,
        **_describe_workload(point),
        **_describe_deployment(point),
        **dict.fromkeys(UNRECORDED_FIELDS_OF_SPECULATION),
    }


def serialize_history_row(entry: Shown) -> Json:
    """Return a row of `/benchmarks/history`, which omits the means of the latencies."""
    metrics = entry.point["metrics"].items()
    kept_metrics = {name: value for name, value in metrics if not name.startswith("mean_")}
    return _serialize_point(entry) | {"metrics": kept_metrics}


def serialize_eval(run: StoredRun, row: Json, config_id: int) -> Json:
    return {name: row[name] for name in (*CONFIG_COLUMNS, "task", "conc", "metrics")} | {
        "id": str(row["id"]),
        "config_id": config_id,
        **dict.fromkeys(UNRECORDED_FIELDS_OF_SPECULATION),
        "date": run.date,
        "timestamp": run.started_at,
        "run_url": run.source.url or None,
    }


def serialize_run(run: StoredRun) -> Json:
    return {
        "github_run_id": str(run.source.id),
        "name": run.source.workflow.name,
        "conclusion": run.conclusion,
        "run_attempt": run.attempt,
        "html_url": run.source.url or None,
        "created_at": run.started_at,
        "date": run.date,
    }


def serialize_run_config(run: StoredRun, point: Json) -> Json:
    return {name: point[name] for name in SUMMARY_COLUMNS} | {
        "github_run_id": str(run.source.id),
        "run_started_at": run.started_at,
        "html_url": run.source.url or None,
        "head_sha": run.source.event.sha or None,
    }


def omit_deployment(row: Json) -> Json:
    return {
        name: omit_deployment(value) if name == "metrics" else value
        for name, value in row.items()
        if name not in DEPLOYMENT_FIELDS and not name.startswith(DEPLOYMENT_PREFIXES)
    }


def _serialize_point(entry: Shown) -> Json:
    run, source = entry.run, entry.run.source
    attempt_path = "" if isinstance(source, ExternalRun) else f"/attempts/{run.attempt}"
    row = entry.point | {
        "id": str(entry.point["id"]),
        **dict.fromkeys((*UNRECORDED_FIELDS, "active_token_weight_source")),
        "date": run.date,
        "run_url": source.url + attempt_path or None,
        "curve_date": entry.winner.date,
        "curve_workflow_run_id": str(entry.winner.id),
        "curve_run_started_at": _format_timestamptz(entry.winner.started_at),
    }
    if row["benchmark_type"] == "agentic_traces":
        row["workflow_run_id"] = str(run.id)
        row["run_started_at"] = _format_timestamptz(run.started_at)
    return row


def _format_timestamptz(value: datetime) -> str:
    return value.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S+00")


def _describe_workload(point: Json) -> Json:
    if point["benchmark_type"] != "agentic_traces":
        return {"scenario": f"{point['isl'] // 1024}k/{point['osl'] // 1024}k", "headline": None}
    values = {name: point["metrics"].get(f"p90_{name}") for name in ("intvty", "ttft", "e2el")}
    headline = {"stat": "p90"} | {name: value or None for name, value in values.items()}
    return {"scenario": "agentic-traces", "headline": headline}


def _describe_deployment(point: Json) -> Json:
    """Return the fields for display. Only a single-node row gets `parallelism` and `topology`."""
    metrics, framework, tp = point["metrics"], point["framework"], point["prefill_tp"]
    gpu_count = point["num_prefill_gpu"] + point["num_decode_gpu"] * point["disagg"]
    dcp_size, pcp_size = metrics.get("dcp_size", 1), metrics.get("pcp_size", 1)
    parallelism = f"TP{tp}" + f"/DCP{dcp_size}" * (dcp_size > 1)
    topology = (
        f"Single-node · GPU{gpu_count} · DP? · TP{tp} · EP{point['prefill_ep']} · PP? · "
        f"DCP{dcp_size} · PCP{pcp_size} · DPA{point['prefill_dp_attention']:d} · "
        f"offload {point['offload_mode']}"
    )
    framework_label = FRAMEWORK_LABELS.get(framework, framework)
    return {
        "configuration": f"{point['hardware'].upper()} ({framework_label})",
        "parallelism": None if point["is_multinode"] else parallelism,
        "topology": None if point["is_multinode"] else topology,
        "physical_chips": gpu_count,
        "pp": metrics.get("pp"),
        "dp": None,
        **{
            f"{role}_{name}": metrics.get(f"{role}_{name}", metrics.get(name))
            for role in ("prefill", "decode")
            for name in ("pp", "dcp_size", "pcp_size")
        },
        "prefill_dwdp_size": None,
        "kv_offloading": metrics.get("kv_offloading"),
    }
