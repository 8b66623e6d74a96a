"""The files of a small InferenceX. They carry the marks by which its rules can be told apart."""

from collections.abc import Iterable
from functools import cache

from reingest.sandbox.upstream import outlines
from reingest.sandbox.upstream.configs import HARDWARE, Config, dump
from reingest.sandbox.upstream.mixes import Mix
from reingest.sandbox.upstream.model_registry import format_registry
from reingest.sandbox.wire import Json

WORKFLOWS = ".github/workflows"
PRIORITY = """\
version: 1
base-score: 1.0
adjustments:
  event: {push: 2.0}
  multi-node: 1.25
  agentic: 1.0
  eval-only: 0.0
  precision: {fp4: 0.75}
  spec-decoding: {mtp: 0.75}
  framework-prefix: {sglang: 0.5, vllm: 0.5, dynamo-sglang: 0.5}
  model-prefix: {kimik3: 1.5, dsr1: 0.75, dsv4: 0.75, qwen3.5: 0.75}
labels:
  checklist-complete: {names: [ci-checklist-complete], adjustment: 0.25}
  patchwork: {names: [ci-patchwork, engine-patch], score: 0.0, waived-by: [ci-patchwork-waived]}
"""
LAUNCHER = """\
#!/usr/bin/env bash
STEM="${{MODEL_PREFIX}}_${{PRECISION}}_{hardware}_${{FRAMEWORK}}${{SPEC_SUFFIX}}"
srun --partition {hardware} --container-image "$IMAGE" bash "$SCRIPT_FOLDER/$STEM.sh"
"""


def project_files(mix: Mix, keys: Iterable[str], changelog: str | bytes) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {**_rule_files(mix), mix.changelog: changelog}
    masters = {f"{mix.root}configs/{vendor}-master.yaml": "" for vendor in ("amd", "nvidia")}
    for config in (Config.named(key, mix) for key in keys):
        masters[config.master] += config.block()
        files[config.program] = config.program_text()
    return {**files, **masters}


@cache
def _rule_files(mix: Mix) -> dict[str, str]:
    return {
        "README.md": "# InferenceX\n\nA stand-in, made up by reingest's sandbox.\n",
        "CONTRIBUTING.md": _contributing(mix),
        ".github/CODEOWNERS": "* @SemiAnalysisAI/core\n",
        f"{mix.root}configs/runners.yaml": _runners(mix),
        _reuse_path(mix): _reuse_script(mix),
        **_launchers(mix),
        **outlines.entry_schema(mix),
        **_marks_of_later_rules(mix),
        **{f"{WORKFLOWS}/{file}": text for file, text in _workflows(mix).items()},
    }


def _marks_of_later_rules(mix: Mix) -> dict[str, str]:
    played, code = '"""The sandbox plays this part."""\n', f"{mix.root}infx/workflows"
    files = {f"{code}/stack_base.py": played} if mix.plans_stacks else {}
    return files | ({f"{mix.root}configs/ci-priority.yaml": PRIORITY} if mix.scores_jobs else {})


def _contributing(mix: Mix) -> str:
    text = "# Contributing\n\nWrite pull requests in English and in Simplified Chinese.\n"
    disclosure = "End each with a collapsed `AI model disclosure` block, or `No AI used`.\n"
    return text if mix.push_sweep else text + disclosure


def _runners(mix: Mix) -> str:
    labels = {
        label: [f"{hardware}-lab_00"]
        for hardware in HARDWARE
        for label in (hardware, f"cluster:{hardware}-lab")
    }
    record = {"gpus-per-node": 8, "available-cpu-dram-mib": 2_000_000}
    section, prefix = ("clusters", "") if mix.root else ("hardware", "cluster:")
    return dump({"labels": labels, section: {f"{prefix}{name}-lab": record for name in HARDWARE}})


def _launchers(mix: Mix) -> dict[str, str]:
    if mix.root:
        blocks = ("fixed-sequence-single", "fixed-sequence-multi", "agentic")
        shared = {
            f"configs/srt-recipes/{name}.yaml": "benchmark: {type: custom}\n" for name in blocks
        }
        files = shared | {"infx/launch/__init__.py": 'SCHEDULER = "slurm"\n'}
        return {mix.root + path: text for path, text in files.items()}
    launchers = {f"runners/launch_{h}-lab.sh": LAUNCHER.format(hardware=h) for h in HARDWARE}
    library = 'serve() { engine "$@" & }\nmeasure() { client "$@"; }\n'
    return launchers | {"benchmarks/benchmark_lib.sh": library}


def _reuse_path(mix: Mix) -> str:
    if mix.validates_pins:
        return f"{mix.root}infx/workflows/reuse.py"
    return "utils/find_reusable_sweep_run.py"


def _reuse_script(mix: Mix) -> str:
    lines = {
        '"""Finds the sweep that a merge may publish. The sandbox plays its part."""': True,
        'COMMAND = "/reuse-sweep-run"': True,
        'SHORT_COMMAND = "/use"': mix.validates_pins,
        'LABEL_OPTION = "--full-sweep-label"': mix.needs_label,
        'OUTSIDE = "{sha} is not in PR #{number}"': mix.needs_carrier,
        'PERMISSION = "/collaborators/{login}/permission"': mix.judges_by_permission,
        'TRAILERS = ("Reuse-Run-Id", "Reuse-Run-Attempt", "Reuse-Head-Sha")': mix.pins_by_trailers,
        'ASSOCIATIONS = ("OWNER", "MEMBER", "COLLABORATOR")': not mix.judges_by_permission,
    }
    return "".join(f"{line}\n" for line, present in lines.items() if present)


def _workflows(mix: Mix) -> dict[str, str]:
    on_changelog = f"branches: [main], paths: [{mix.changelog}]"
    types = "synchronize, labeled, unlabeled" + ", ready_for_review" * mix.push_sweep
    on_pull, on_push = (
        f"pull_request: {{{on_changelog}, types: [{types}]}}",
        f"push: {{{on_changelog}}}",
    )
    inputs = "source-run-id: {}, merge-run-id: {}" + ", original-merge-sha: {}" * mix.replans_merges
    by_hand = f"workflow_dispatch: {{inputs: {{{inputs}}}}}"
    sweep_triggers = [on_pull, on_push] if mix.push_sweep else [on_pull]
    files = {
        "run-sweep.yml": _workflow("Run Sweep", *sweep_triggers, jobs=outlines.sweep_jobs(mix)),
        "lint.yml": _workflow("Lint", "pull_request: {}"),
        "benchmark-tmpl.yml": _workflow("Benchmark", "workflow_call: {}"),
        "benchmark-multinode-tmpl.yml": _workflow("Multi-node Benchmark", "workflow_call: {}"),
        "recover-reused-ingest.yml": _workflow("Recover Reused Ingest", by_hand),
        "e2e-tests.yml": _e2e_workflow(mix),
    }
    if not mix.push_sweep:
        files["merge-ingest.yml"] = _workflow(
            "Merge Ingest", on_push, jobs=outlines.merge_jobs(mix)
        )
        if mix.reports_ingests:
            files["merge-ingest.yml"] += "# The planner's --repository drops foreign entries.\n"
    if mix.validates_pins:
        on_comment = "issue_comment: {types: [created, edited]}"
        files["reuse-sweep-comment.yml"] = _workflow("Reuse Sweep Comment", on_comment)
    if mix.reports_ingests:
        on_report = "repository_dispatch: {types: [ingest-results-completed]}"
        files["ingest-results-callback.yml"] = _workflow("Ingest Results Callback", on_report)
    return files


def _e2e_workflow(mix: Mix) -> str:
    """Each of its versions lowers a sweep's priority by another input."""
    earlier = "pr-labels-json swebench-gen-mode"
    later = f"{'background' if mix.has_background_input else 'klaud-run'} eval-framework eval-suite"
    names = (
        "generate-cli-command test-name ref fail-fast trim-conc all-evals evals-only "
        "changelog-base-ref changelog-head-ref duration-override agentx-fast require-power "
        f"power-producer-sha eval-limit {earlier if mix.push_sweep else later}"
    )
    inputs = ", ".join(f"{name}: {{required: false}}" for name in names.split())
    run_name = "run-name: e2e Test - ${{ inputs.test-name || inputs.generate-cli-command }}\n"
    return run_name + _workflow("End-to-End Tests", f"workflow_dispatch: {{inputs: {{{inputs}}}}}")


def _workflow(name: str, *triggers: str, jobs: Json | None = None) -> str:
    on = "".join(f"  {trigger}\n" for trigger in triggers)
    return f"name: {name}\non:\n{on}# The sandbox plays these.\n{dump({'jobs': jobs or {}})}"


models_file = format_registry
