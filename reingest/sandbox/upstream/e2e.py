"""e2e-tests.yml: a sweep on demand. Two can run at once, and neither is ingested."""

from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import takewhile

import yaml

from reingest.sandbox.github.actions import Cancelled, Step, StepFailed
from reingest.sandbox.github.model import REPO, Event, Refusal
from reingest.sandbox.github.runs import Process, Run, Workflow
from reingest.sandbox.state import State
from reingest.sandbox.upstream import gpu, planner

E2E = Workflow(REPO, "e2e-tests.yml", "End-to-End Tests")
# The setting has no default, so the sandbox sets it as an operator would.
SNAPSHOT_VARIABLES = {
    "REINGEST_SNAPSHOT_KEYS": "qwen3.5-fp4-b200-sglang-mtp,qwen3.5-fp4-b300-sglang-mtp"
}


def dispatch(state: State, event: Event) -> Run:
    workflow = yaml.safe_load(state.store.read(event.sha, f".github/workflows/{E2E.file}") or "")
    declared = workflow[True]["workflow_dispatch"]["inputs"]
    if unexpected := sorted(event.payload.keys() - declared.keys()):
        raise Refusal(422, f"Unexpected inputs provided: {unexpected}")
    name = event.payload.get("test-name") or event.payload.get("generate-cli-command", "")
    sweep = _Sweep(state, event)
    return state.actions.start(E2E, event, f"e2e Test - {name}", sweep, state.faults.e2e_delay)


class _Sweep:
    def __init__(self, state: State, event: Event) -> None:
        self.state, self.event = state, event
        self.plan = planner.Plan([], [], [])

    def __call__(self, run: Run) -> Process:
        actions = self.state.actions
        if not (yield from actions.job(run, "get-jobs", 60, [Step("Generate", self._generate)])):
            return
        jobs = gpu.GpuJobs(self.state, run, self.plan, fingerprints=False)
        with suppress(Cancelled):
            yield from jobs.measure("it was asked for")
        yield from jobs.collect()
        if self.state.mix.push_sweep:  # this version is red even when every benchmark is green
            actions.end_job(actions.begin_job(run, "eval matrix"), "failure")

    def _generate(self) -> None:
        inputs, store = self.event.payload, self.state.store
        words = inputs.get("generate-cli-command", "").split()
        ref = inputs.get("ref") or self.event.sha
        sha = store.branch(ref) or ref
        files = _values(words, "--config-files")
        found = files and None not in (store.read(sha, self.state.mix.root + f) for f in files)
        if words[:1] != ["test-config"] or not found:
            raise StepFailed("usage: test-config --config-keys KEY... --config-files FILE...")
        configs = planner.configs_at(store, sha)
        keys = [
            key
            for pattern in _values(words, "--config-keys")
            for key in [key for key in configs if fnmatchcase(key, pattern)] or [pattern]
        ]
        entry = {"config-keys": keys, "no-evals": "--no-evals" in words}
        self.plan = planner.plan([entry], configs, {})


def _values(words: list[str], option: str) -> list[str]:
    after = words[words.index(option) + 1 :] if option in words else []
    return list(takewhile(lambda word: not word.startswith("-"), after))
