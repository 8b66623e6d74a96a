"""run-sweep.yml: the sweep of a pull request and, under push-sweep, the run that publishes it."""

from collections.abc import Generator
from contextlib import suppress

from reingest.sandbox.github.actions import Cancelled, Step, StepFailed
from reingest.sandbox.github.model import REPO, Event, PullRequest
from reingest.sandbox.github.runs import Process, Run, Workflow
from reingest.sandbox.state import State
from reingest.sandbox.upstream import gpu, planner, reuse, stacks, videos
from reingest.sandbox.upstream.app import request_ingest
from reingest.sandbox.upstream.mixes import FORBID_REUSE

RUN_SWEEP = Workflow(REPO, "run-sweep.yml", "Run Sweep")
SKIP_MARKER = "[skip-sweep]"
CHECKOUT = Step("Checkout code")
GATES = ("check-changelog", "reuse-sweep-gate")
SWEEP_JOBS = ("setup", "upload-changelog-metadata", *gpu.MATRICES, *gpu.COLLECTORS)
TRIGGERS = ("trigger-ingest", "trigger-agentic-ingest")


def on_event(state: State, event: Event) -> None:
    store, mix = state.store, state.mix
    if event.name == "push" and mix.push_sweep:
        if store.differs(event.before, event.sha, mix.changelog):
            subject = store.get(event.sha).message.partition("\n")[0]
            run = state.actions.start(RUN_SWEEP, event, subject, PushSweep(state, event))
            run.stuck = state.faults.take("stuck_merge_runs")
    elif event.name == "pull_request" and event.pr:
        actions = ["synchronize", "labeled", "unlabeled"] + ["ready_for_review"] * mix.push_sweep
        fork = store.merge_base(store.main, event.sha)
        changed = store.differs(fork, event.sha, mix.changelog)
        if event.action in actions and changed:
            sweep, delay = PullSweep(state, event, event.pr), state.faults.checks_delay
            run = state.actions.start(RUN_SWEEP, event, event.pr.title, sweep, delay)
            run.concurrency_group = f"sweep-{event.pr.number}" if sweep.relevant else ""


def upload_metadata(state: State, run: Run, plan: planner.Plan, base: str, head: str = "") -> None:
    files = {"changelog_metadata.json": plan.metadata(base, head or run.event.sha)}
    state.actions.upload(run, "changelog-metadata", files)


class PullSweep:
    """Labels and the draft flag are those of the event; comments are read when the gate runs."""

    def __init__(self, state: State, event: Event, pr: PullRequest) -> None:
        self.state, self.event, self.pr, self.mix = state, event, pr, state.mix
        self.labels = set(pr.labels)
        self.base = state.store.main
        self.checkout = state.hub.test_merge(pr) or event.sha
        watched = not event.label or event.label in self.mix.watched_labels
        self.relevant = watched and not (pr.draft and self.mix.push_sweep)
        self.plan = planner.Plan([], [], [])
        self.reusing = False

    def __call__(self, run: Run) -> Process:
        if self.relevant:
            yield from self._gate_and_sweep(run)
        self.state.actions.skip(run, *GATES, *SWEEP_JOBS, *TRIGGERS * self.mix.push_sweep)

    def _gate_and_sweep(self, run: Run) -> Process:
        job, self.reusing = self.state.actions.job, False
        validate = Step("Validate perf-changelog matrix", self._check_changelog)
        if not (yield from job(run, "check-changelog", 20, [CHECKOUT, validate])):
            return
        gated = self.event.action == "synchronize" and self.labels.isdisjoint(FORBID_REUSE)
        gated &= bool(self.labels & self.mix.full_sweep_labels) or not self.mix.needs_label
        gate = [CHECKOUT, Step("Check for reusable sweep authorization", self._check_reuse)]
        if gated and not (yield from job(run, "reuse-sweep-gate", 10, gate)):
            return
        self.state.actions.skip(run, "reuse-sweep-gate")
        skipped = SKIP_MARKER in self.state.store.get(self.event.sha).message
        if self.labels & self.mix.sweep_labels and not self.reusing and not skipped:
            reason = "no authorized reuse command" if gated else "the reuse gate did not run"
            yield from sweep(self.state, run, self.plan, reason)

    def _check_changelog(self) -> None:
        store, head = self.state.store, self.event.sha
        if len(self.labels & self.mix.sweep_labels) > 1:
            raise StepFailed("Conflicting sweep labels")
        if not planner.changelog_at(store, head).endswith(b"\n"):
            raise StepFailed("The changelog does not end with a newline")
        base = self.base
        if self.mix.plans_stacks:
            base = stacks.planning_base(self.state, self.pr, base, head)
        entries = planner.added_entries(store, self.mix, base, head)
        if "evals-only" in self.labels:
            entries = [entry | {"evals-only": True} for entry in entries]
        self.plan = planner.plan_between(store, entries, base, self.checkout)

    def _check_reuse(self) -> str:
        command = reuse.standing_command(self.pr, self.mix)
        if command and self.mix.validates_pins:
            reuse.source_for(self.state, self.mix, self.pr, command)
        self.reusing = command is not None
        return f'{{\n  "skip-pr-sweep": "{str(self.reusing).lower()}"\n}}'


def sweep(state: State, run: Run, plan: planner.Plan, reason: str) -> Process:
    """All that a pull request's run does once its gates have let it through."""
    if not (yield from state.actions.job(run, "setup", 20, [CHECKOUT])):
        return
    jobs = gpu.GpuJobs(state, run, plan)
    with suppress(Cancelled):
        yield from _metadata_job(state, run, plan, "origin/main")
        if plan.videos:
            videos.upload_manifest(state, run, plan.videos)
        yield from jobs.measure(reason)
    yield from jobs.collect()


def _metadata_job(
    state: State, run: Run, plan: planner.Plan, base: str
) -> Generator[float, None, bool]:
    upload = Step("Upload changelog artifact", lambda: upload_metadata(state, run, plan, base))
    return state.actions.job(run, "upload-changelog-metadata", 5, [upload])


class PushSweep:
    """With no sweep to reuse it runs one on main, and its ingest trigger outlives a cancel."""

    def __init__(self, state: State, event: Event) -> None:
        self.state, self.event, self.mix = state, event, state.mix
        self.plan = planner.Plan([], [], [])
        self.lookup = reuse.Lookup("")

    def __call__(self, run: Run) -> Process:
        actions, message = self.state.actions, self.state.store.get(self.event.sha).message
        actions.skip(run, *GATES)
        skipped = self.mix.skip_marker_on_main and SKIP_MARKER in message
        setup = [CHECKOUT, Step("Run pip install pydantic", self._set_up)]
        if not skipped and (yield from actions.job(run, "setup", 20, setup)):
            yield from self._publish(run)
        actions.skip(run, *SWEEP_JOBS, *TRIGGERS)

    def _set_up(self) -> str:
        store, base, head = self.state.store, self.event.before, self.event.sha
        entries = planner.added_entries(store, self.mix, base, head)
        self.plan = planner.plan_between(store, entries, base, head)
        self.lookup = reuse.look_up(self.state, self.mix, head)
        return self.lookup.printed()

    def _publish(self, run: Run) -> Process:
        jobs, uploaded = gpu.GpuJobs(self.state, run, self.plan), False
        with suppress(Cancelled):
            uploaded = yield from _metadata_job(self.state, run, self.plan, self.event.before)
            if self.lookup.source is None:
                yield from jobs.measure(self.lookup.reason)
        yield from jobs.collect()
        source, agentic = self.lookup.source or run, self.plan.is_agentic
        if agentic and not (uploaded and jobs.agentic_jobs_passed):
            return
        name = "Trigger agentic database ingest" if agentic else "Trigger database ingest"
        trigger = Step(name, lambda: request_ingest(self.state, source.id, run.id, agentic))
        yield from self.state.actions.job(run, TRIGGERS[agentic], 5, [trigger])
