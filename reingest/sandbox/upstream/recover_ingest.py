"""recover-reused-ingest.yml: dispatches the ingest of any source run, and validates none."""

import re

from reingest.sandbox.github.actions import Step, StepFailed
from reingest.sandbox.github.model import REPO, Event, Refusal
from reingest.sandbox.github.runs import Process, Run, Workflow
from reingest.sandbox.state import State
from reingest.sandbox.upstream import planner
from reingest.sandbox.upstream.app import request_ingest
from reingest.sandbox.upstream.merge_ingest import plan_merge
from reingest.sandbox.upstream.mixes import detect_mix
from reingest.sandbox.upstream.run_sweep import upload_metadata

RECOVER_INGEST = Workflow(REPO, "recover-reused-ingest.yml", "Recover Reused Ingest")
INPUTS = ("source-run-id", "merge-run-id", "original-merge-sha")


def dispatch(state: State, event: Event) -> Run:
    declared = INPUTS if state.mix.replans_merges else INPUTS[:2]
    if unexpected := sorted(event.payload.keys() - declared):
        raise Refusal(422, f"Unexpected inputs provided: {unexpected}")
    if "source-run-id" not in event.payload:
        raise Refusal(422, "Required input 'source-run-id' not provided")
    script = RecoverIngest(state, event)
    return state.actions.start(RECOVER_INGEST, event, RECOVER_INGEST.name, script)


class RecoverIngest:
    def __init__(self, state: State, event: Event) -> None:
        self.state = state
        self.inputs = {name: str(event.payload.get(name, "")) for name in INPUTS}
        self.source_id, self.merge_id, self.merge_sha = self.inputs.values()
        self.plan = planner.Plan([], [], [])

    def __call__(self, run: Run) -> Process:
        def upload() -> None:
            upload_metadata(self.state, run, self.plan, f"{self.merge_sha}^", self.merge_sha)

        def trigger() -> None:
            is_agentic = bool(self.merge_id) or self.plan.is_agentic
            request_ingest(self.state, self.source_id, self.merge_id or run.id, is_agentic)

        steps = [
            Step("Validate inputs", self._validate_inputs),
            Step("Checkout original merge", when=lambda: self.merge_sha),
            Step("Extract changelog metadata", self._plan_merge, lambda: self.merge_sha),
            Step("Upload changelog artifact", upload, lambda: self.merge_sha),
            Step("Trigger database ingest", trigger),
        ]
        yield from self.state.actions.job(run, "trigger-agentic-ingest", 30, steps)

    def _validate_inputs(self) -> str:
        """Return the step's variables, as a runner logs them."""
        values = " ".join(self.inputs.values())
        if not re.fullmatch("[0-9]+ ([0-9]+ | [0-9a-f]{40})", values):
            raise StepFailed("Give a source run id, and either a merge run id or a full SHA")
        variables = (f"  {k.upper().replace('-', '_')}: {v}" for k, v in self.inputs.items())
        return "\n".join(["env:", *variables])

    def _plan_merge(self) -> None:
        """Run the planner of the merge's own tree."""
        store, sha = self.state.store, self.merge_sha
        if store.resolve(sha) is None or not store.contains(store.main, sha):
            raise StepFailed(f"{sha} is not on main")
        mix = detect_mix(store, sha)
        if not mix.reports_ingests:
            raise StepFailed("unrecognized arguments: --repository")
        self.plan = plan_merge(store, mix, str(store.get(sha).parent_ids[0]), sha)
        if not self.plan.entries:
            raise StepFailed(f"{sha} adds no entry of this repository")
