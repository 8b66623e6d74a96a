"""merge-ingest.yml: publishes the sweep that a merged pull request pinned, and never runs one."""

import re
from dataclasses import replace

from reingest.sandbox.github.actions import Step, StepFailed
from reingest.sandbox.github.model import REPO, Event
from reingest.sandbox.github.runs import Process, Run, Workflow
from reingest.sandbox.github.store import Store
from reingest.sandbox.state import State
from reingest.sandbox.upstream import planner, reuse, videos
from reingest.sandbox.upstream.app import request_ingest
from reingest.sandbox.upstream.mixes import Mix
from reingest.sandbox.upstream.run_sweep import CHECKOUT, upload_metadata
from reingest.sandbox.wire import Json

MERGE_INGEST = Workflow(REPO, "merge-ingest.yml", "Merge Ingest")
PR_LINK = re.compile(r"https://github\.com/([^/]+/[^/]+)/pull/[0-9]+")


def on_event(state: State, event: Event) -> None:
    if event.name != "push" or state.mix.push_sweep:
        return
    if state.store.differs(event.before, event.sha, state.mix.changelog):
        subject = state.store.get(event.sha).message.partition("\n")[0]
        run = state.actions.start(MERGE_INGEST, event, subject, MergeIngest(state, event))
        run.stuck = state.faults.take("stuck_merge_runs")


class MergeIngest:
    def __init__(self, state: State, event: Event) -> None:
        self.state, self.event, self.mix = state, event, state.mix
        self.plan = planner.Plan([], [], [])
        self.lookup = reuse.Lookup("")
        self.attempt = 1  # of the source, when it was resolved

    def __call__(self, run: Run) -> Process:
        extract = Step("Extract changelog metadata", self._extract)
        resolve = [
            Step("Resolve reused sweep", self._resolve, self._needs_reuse),
            Step("Require sweep reuse", _refuse, lambda: self._needs_reuse() and not self._source),
            Step("Summarize reused source", when=self._needs_reuse),
        ]
        upload = Step(
            "Upload changelog artifact",
            lambda: upload_metadata(self.state, run, self.plan, self.event.before),
            lambda: self.plan.entries,
        )
        trigger = Step(
            "Trigger database ingest",
            lambda: self._request_ingest(run),
            lambda: self.plan.points or self.plan.evals,
        )
        steps = [CHECKOUT, *resolve, extract, upload, trigger]
        if self.mix.reports_ingests:
            find = Step("Find the merged pull request")
            steps = [CHECKOUT, find, extract, *resolve, upload, trigger, *self._video_steps(run)]
        yield from self.state.actions.job(run, "ingest", 30, steps)

    def _request_ingest(self, run: Run) -> None:
        attempt = self.attempt if self.mix.pins_by_trailers else None
        request_ingest(self.state, self._source, run.id, self.plan.is_agentic, attempt)

    def _video_steps(self, run: Run) -> list[Step]:
        def validate() -> None:
            videos.validate(self.state, self.state.actions.runs[self._source])

        def upload_selection() -> None:
            selection = {
                "source_run_id": str(self._source),
                "source_run_attempt": str(self.attempt),
            }
            self.state.actions.upload(
                run, videos.SELECTION, {f"{videos.SELECTION}.json": selection}
            )

        def publish() -> None:
            payload = {
                "source_run_id": str(self._source),
                "merge_run_id": str(run.id),
                "selection_artifact_id": str(run.kept(self.state.now)[videos.SELECTION].id),
            }
            videos.dispatch(self.state, payload, "ingest-token")

        steps = [
            Step("Require released video sets unchanged"),
            Step("Download the reused video bundles and matrix"),
            *[Step("Require the pinned attempt after the download", self._resolve)]
            * self.mix.pins_by_trailers,
            Step("Validate reused video coverage", validate),
            Step("Upload validated video publication selection", upload_selection),
            Step("Publish reused videos", publish),
        ]
        return [replace(step, when=lambda: self.plan.videos) for step in steps]

    @property
    def _source(self) -> int:
        return self.lookup.source.id if self.lookup.source else 0

    def _needs_reuse(self) -> bool:
        return not self.mix.reports_ingests or any(not e.get("retired") for e in self.plan.entries)

    def _extract(self) -> None:
        self.plan = plan_merge(self.state.store, self.mix, self.event.before, self.event.sha)

    def _resolve(self) -> str:
        self.lookup = reuse.look_up(self.state, self.mix, self.event.sha)
        self.attempt = self.lookup.source.attempt if self.lookup.source else 1
        return self.lookup.printed()


def plan_merge(store: Store, mix: Mix, base: str, head: str) -> planner.Plan:
    entries = planner.added_entries(store, mix, base, head)
    if mix.reports_ingests:
        entries = [entry for entry in entries if not _is_foreign(entry)]
    return planner.plan_between(store, entries, base, head)


def _refuse() -> None:
    raise StepFailed("This merge names no sweep to reuse, so nothing was published")


def _is_foreign(entry: Json) -> bool:
    link = PR_LINK.fullmatch(str(entry["pr-link"]))
    return link is not None and link[1].lower() != REPO.lower()
