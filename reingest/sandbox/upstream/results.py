"""Made-up measurements, in the files that a sweep's jobs write."""

import json
from hashlib import sha256

from reingest.sandbox.upstream.planner import AGENTIC, VIDEO
from reingest.sandbox.wire import Json

SIZES = {"tp": "tp", "pp": "pp", "dcp_size": "dcp-size", "pcp_size": "pcp-size", "ep": "ep"}
PERCENTILES = {"mean": 1.05, "median": 1.0, "p90": 1.3, "p99": 1.8, "p99.9": 2.1}
EVAL_FILE = "results_2026-01-01T00-00-00.000000.json"
EVAL_SAMPLES = 1319


def fingerprint(point: Json) -> str:
    recipe = {name: value for name, value in point.items() if name != "conc"}
    return sha256(json.dumps(recipe, sort_keys=True, default=str).encode()).hexdigest()


def bucket(point: Json) -> str:
    if point["scenario"] == AGENTIC:
        return "agentic"
    if point["scenario"] == VIDEO:
        return "video"
    return f"{point['isl'] // 1024}k{point['osl'] // 1024}k"


def benchmark_row(point: Json) -> Json:
    tag = fingerprint(point)
    row = _identity(point) | {"image": point["image"], "disagg": point.get("disagg", False)}
    row["recipe_fingerprint"] = tag
    tokens_a_second = (150 + int(tag[:2], 16) / 16) / (1 + point["conc"] / 24)
    if point["scenario"] == AGENTIC:
        return row | _agentic_metrics(point, tokens_a_second)
    return row | _fixed_metrics(point, tokens_a_second)


def eval_files(point: Json) -> dict[str, Json]:
    meta = _identity(point) | {name: str(length) for name, length in _lengths(point).items()}
    scores = {
        f"exact_match{part},{name}": value
        for name in ("strict-match", "flexible-extract")
        for part, value in (("", _score(point)), ("_stderr", 0.0066))
    }
    filters = [{"name": "strict-match"}, {"name": "flexible-extract"}]
    result = {
        "lm_eval_version": "0.4.9",
        "results": {"gsm8k": scores},
        "configs": {"gsm8k": {"metric_list": [{"metric": "exact_match"}], "filter_list": filters}},
        "n-samples": {"gsm8k": {"original": EVAL_SAMPLES, "effective": EVAL_SAMPLES}},
    }
    return {"meta_env.json": meta, EVAL_FILE: result}


def eval_row(point: Json, artifact: str) -> Json:
    row: Json = _identity(point) | _lengths(point)
    row["model_prefix"], row["hw"] = row.pop("infmax_model_prefix"), row["hw"].upper()
    return row | {
        "task": "gsm8k",
        "score": _score(point),
        "score_name": "em_strict",
        "score_se": 0.0066,
        "em_strict": _score(point),
        "em_flexible": _score(point),
        "n_eff": EVAL_SAMPLES,
        "source": f"eval_results/{artifact}/{EVAL_FILE}",
    }


def _identity(point: Json) -> Json:
    return {
        "hw": point["runner"],
        "model": point["model"],
        "infmax_model_prefix": point["model-prefix"],
        "framework": point["framework"],
        "precision": point["precision"],
        "spec_decoding": point.get("spec-decoding", "none"),
        "conc": point["conc"],
        "is_multinode": bool(point.get("multinode")),
        **_topology(point),
    }


def _topology(point: Json) -> Json:
    if not point.get("multinode"):
        return _worker(point, "")
    roles = {
        "prefill": point.get("prefill") or point["worker"],
        "decode": point.get("decode") or {"num-worker": 0, "tp": 0, "ep": 0},
    }
    row: Json = {}
    for role, worker in roles.items():
        workers = worker.get("num-worker", 1)
        row |= _worker(worker, f"{role}_")
        row |= {f"{role}_num_workers": workers, f"num_{role}_gpu": workers * worker["tp"]}
    return row


def _worker(worker: Json, prefix: str) -> Json:
    sizes = {prefix + name: worker.get(field, 1) for name, field in SIZES.items()}
    return sizes | {f"{prefix}dp_attention": str(worker.get("dp-attn", False)).lower()}


def _lengths(point: Json) -> dict[str, int]:
    return {"isl": point.get("isl", 8192), "osl": point.get("osl", 1024)}


def _score(point: Json) -> float:
    return round(0.93 + int(fingerprint(point)[:2], 16) / 10_000, 4)


def _fixed_metrics(point: Json, speed: float) -> Json:
    isl, osl, output = point["isl"], point["osl"], speed * point["conc"] / 8
    ttft = isl / 40_000 * (1 + point["conc"] / 16)
    medians = {"ttft": ttft, "tpot": 1 / speed, "itl": 1 / speed, "e2el": ttft + osl / speed}
    metrics = {
        "tput_per_gpu": output * (isl + osl) / osl,
        "input_tput_per_gpu": output * isl / osl,
        "output_tput_per_gpu": output,
    }
    for stat, factor in PERCENTILES.items():
        metrics |= {f"{stat}_{name}": median * factor for name, median in medians.items()}
        metrics[f"{stat}_intvty"] = speed / factor
    return _lengths(point) | {name: round(value, 5) for name, value in metrics.items()}


def _agentic_metrics(point: Json, speed: float) -> Json:
    requests, total = 140 * point["conc"], round(speed * point["conc"] * 9, 3)
    medians = {"ttft": 4.0, "e2el": 4 + 900 / speed, "tpot": 1 / speed, "intvty": speed}
    latency = {name: dict.fromkeys(("mean", "p50", "p90"), v) for name, v in medians.items()}
    return {
        "scenario_type": AGENTIC,
        "kv_offloading": point.get("kv-offloading", point.get("offloading", "none")),
        "kv_offload_backend": point.get("kv-offload-backend", ""),
        "num_requests_total": requests,
        "num_requests_successful": requests,
        "request_metrics": {
            "latency": latency,
            "throughput": {"per_gpu": {"total_tput_tps": total}},
        },
    }
