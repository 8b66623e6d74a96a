"""Made-up configs, result rows and artifacts. Each is valid until a test changes a field."""

import json

import pygit2
import yaml

from reingest.results.benchmarks import Row
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import expand, points_of

IMAGE = "registry.example/engine:1"
STACK = {"framework": "sglang", "precision": "fp8"}


def config(*items, agentic=(), **fields):
    scenarios = {}
    if items:
        scenarios["fixed-seq-len"] = [{"isl": 8192, "osl": 1024, "search-space": list(items)}]
    if agentic:
        scenarios["agentic-coding"] = [{"search-space": list(agentic)}]
    base = {"image": IMAGE, "model": "lab/R1", "model-prefix": "dsr1", "runner": "b200", **STACK}
    return {**base, "scenarios": scenarios, **fields}


def item(*concs, **fields):
    return {"tp": 8, "conc-list": list(concs), **fields}


def points(**configs):
    master = MasterConfigs(configs)
    return points_of(job for key in configs for job in expand(master, key))


def commit_files(folder, files):
    """A commit of these files, each bytes or a document to write as YAML."""
    repo = pygit2.init_repository(folder, bare=True)
    index = pygit2.Index()
    for path, content in files.items():
        data = content if type(content) is bytes else yaml.dump(content, sort_keys=False).encode()
        index.add(pygit2.IndexEntry(path, repo.create_blob(data), pygit2.enums.FileMode.BLOB))
    author = pygit2.Signature("on-call", "on-call@example.com", 0, 0)
    return repo[repo.create_commit(None, author, author, "Configs", index.write_tree(repo), [])]


def _measured(conc):
    topology = {"is_multinode": False, "tp": 8, "ep": 1, "dp_attention": "false"}
    return {"hw": "b200", "infmax_model_prefix": "dsr1", "conc": conc, **STACK, **topology}


def fixed_row(conc=4, **fields):
    lengths = {"isl": 8192, "osl": 1024}
    return {**_measured(conc), **lengths, "image": IMAGE, "tput_per_gpu": 100.5, **fields}


def agentic_row(conc=4, **fields):
    return {
        **_measured(conc),
        "image": IMAGE,
        "scenario_type": "agentic-coding",
        "kv_offloading": "none",
        "num_requests_successful": 50,
        "request_metrics": {"throughput": {"per_gpu": {"total_tput_tps": 900.0}}},
        **fields,
    }


def multinode_row(conc=4, decoders=2, **fields):
    prefill = {"prefill_tp": 4, "prefill_ep": 1, "prefill_num_workers": 1}
    decode = {"decode_tp": 8 if decoders else 0, "decode_num_workers": decoders}
    shape = {"is_multinode": True, "disagg": bool(decoders), **prefill, **decode}
    return fixed_row(conc, **shape | fields)


def rows(*written):
    return [Row.parse(raw) for raw in written]


def as_json(document):
    return json.dumps(document).encode()


def sweep(*written):
    """The artifacts of a run with one job for each row."""
    artifacts = {
        "results_bmk": {"agg_bmk.json": as_json(written)},
        "run-stats": {"run_stats.json": b"{}"},
    }
    for number, raw in enumerate(written):
        agentic = "scenario_type" in raw
        name = f"agentic_job{number}" if agentic else f"job{number}"
        artifacts[f"bmk_{name}"] = {"row.json": as_json(raw)}
        if agentic:
            artifacts[name] = {}
    return artifacts


def eval_result(score=0.9, tasks=("gsm8k",), **fields):
    metrics = {"exact_match_stderr,strict-match": 7, "exact_match,strict-match": score}
    return as_json({"lm_eval_version": "0.4", "results": dict.fromkeys(tasks, metrics), **fields})


def eval_job(result=None, file="results_2026-05-01T10-00-00.json", **settings):
    meta = as_json({**_measured(64), "isl": "8192", "osl": "1024", **settings})
    return {"meta_env.json": meta, file: result or eval_result()}


def eval_aggregate(*changes):
    base = {**_measured(64), "hw": "B200", "model_prefix": "dsr1", "task": "gsm8k", "score": 0.9}
    return {"agg_eval_all.json": as_json([base | change for change in changes])}
