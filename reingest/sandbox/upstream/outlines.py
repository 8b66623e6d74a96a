"""Outlines of upstream's workflows and schemas: the names in them, without the code that runs."""

from reingest.sandbox.upstream.mixes import AppVersion, Mix
from reingest.sandbox.wire import Json

TEMPLATES = "./.github/workflows"
PAIR = '"source-run-id": source, "merge-run-id": merge'
PRODUCTION = '"database-target": "production"'
COLLECTIVEX_MIGRATIONS = (
    "001_initial_schema",
    "002_docs_attempt",
    "003_docs_attempt_index",
    "004_committed_results",
    "005_remove_lazy_ingest_runs",
    "006_uploaded_results",
    "007_changelog_entries",
    "008_compact_runs",
)


def sweep_jobs(mix: Mix) -> Json:
    labels = (f"github.event.label.name == '{name}'" for name in sorted(mix.watched_labels))
    jobs: Json = {"check-changelog": {"if": " || ".join(labels)}}
    jobs |= {name: {} for name in ("reuse-sweep-gate", "setup", "upload-changelog-metadata")}
    matrices = ["canary", "single-node 1k1k", "single-node 8k1k", "multi-node 8k1k", "agentic"]
    for name in [*matrices, "eval", *["video"] * mix.reports_ingests]:
        template = f"{TEMPLATES}/benchmark{'-multinode' * name.startswith('multi')}-tmpl.yml"
        jobs[f"sweep-{name.replace(' ', '-')}"] = {"name": f"{name} /", "uses": template}
    if mix.push_sweep:
        fixed = _sends("Trigger database ingest", '"ingest-results"', PAIR)
        agentic = _sends(
            "Trigger agentic database ingest", '"ingest-agentic-results"', PAIR, PRODUCTION
        )
        jobs |= {
            "trigger-ingest": {"steps": [fixed]},
            "trigger-agentic-ingest": {"steps": [agentic]},
        }
    return jobs


def merge_jobs(mix: Mix) -> Json:
    names = [
        "Extract changelog metadata",
        "Resolve reused sweep",
        "Require sweep reuse",
        "Upload changelog artifact",
    ]
    videos = _sends("Publish reused videos", '"publish-video-results"', "source_run_id: source")
    events = '"ingest-results" or "ingest-agentic-results"'
    trigger = _sends("Trigger database ingest", events, PAIR, PRODUCTION)
    steps = [*({"name": name} for name in names), *[videos] * mix.reports_ingests, trigger]
    return {"ingest": {"name": "ingest", "steps": steps}}


def _sends(step: str, event: str, *payload: str) -> Json:
    return {"name": step, "run": f"post /dispatches {event} {{{', '.join(payload)}}}"}


def entry_schema(mix: Mix) -> dict[str, str]:
    """The file that declares the fields of a changelog entry, by its path."""
    fields = ["config_keys", "description", "pr_link", "evals_only", "all_evals", "append_only"]
    fields += ["eval_min_prefill_ep", *["no_evals"] * mix.validates_pins]
    fields += ["retired"] * mix.reports_ingests
    scenarios = ["fixed-seq-len", "agentic-coding", *["video-generation"] * mix.reports_ingests]
    lines = [*(f"{name}: object" for name in fields), f"scenario_type: list[Literal{scenarios}]"]
    folder = f"{mix.root}infx/matrix" if mix.validates_pins else "utils/matrix_logic"
    body = "".join(f"    {line}\n" for line in lines)
    return {f"{folder}/validation.py": f"class ChangelogEntry:\n{body}"}


def app_files(version: AppVersion) -> dict[str, str]:
    def workflow(*events: str) -> str:
        keys = ["source-run-id", "merge-run-id", "database-target"]
        keys += ["source-run-attempt"] * (version == "new")
        env = "".join(f"  KEY_{n}: github.event.client_payload.{k}\n" for n, k in enumerate(keys))
        return f"on:\n  repository_dispatch:\n    types: [{', '.join(events)}]\nenv:\n{env}"

    events = ("ingest-results", "ingest-agentic-results")
    split = {f"{event}.yml": workflow(event) for event in events}
    workflows = split if version == "split" else {"ingest-results.yml": workflow(*events)}
    files = {f".github/workflows/{name}": text for name, text in workflows.items()}
    folder = "packages/db/migrations-collectivex"
    return files | {f"{folder}/{name}.sql": "-- Left out.\n" for name in COLLECTIVEX_MIGRATIONS}
