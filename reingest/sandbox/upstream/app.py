"""The app's ingest workflow, and the report that it sends back to the merged pull request."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from itertools import cycle

from reingest.sandbox.github.actions import Cancelled, JobTimeoutError, Step, StepFailed
from reingest.sandbox.github.model import APP_REPO, BOT, REPO, Event
from reingest.sandbox.github.runs import Artifact, Process, Run, Workflow
from reingest.sandbox.state import State
from reingest.sandbox.upstream import videos
from reingest.sandbox.upstream.app_code import Bug
from reingest.sandbox.upstream.dashboard import Delivery
from reingest.sandbox.wire import Json, timestamp

INGEST = Workflow(APP_REPO, "ingest-results.yml", "Ingest Benchmark Results")
AGENTIC_INGEST = Workflow(
    APP_REPO, "ingest-agentic-results.yml", "Ingest Agentic Benchmark Results"
)
CALLBACK = Workflow(REPO, "ingest-results-callback.yml", "Ingest Results Callback")
EVENT_TYPES = ("ingest-results", "ingest-agentic-results")
BUGS: dict[str, Bug] = {  # by the fault that they cause in every row
    "skipped_rows": "skips-rows",
    "dropped_evals": "drops-evals",
    "dropped_traces": "drops-traces",
    "zeroed_rows": "zeroes-values",
}
STORE_STEP, CALLBACK_STEP = "Ingest results to DB", "Report ingest to InferenceX"
COLUMNS = ("new", "duplicate", "skipped", "unmapped", "failed")


def request_ingest(
    state: State, source: int | str, merge: int | str, agentic: bool, attempt: int | None = None
) -> None:
    payload = {"source-run-id": str(source), "merge-run-id": str(merge)}
    payload |= {"source-run-attempt": str(attempt)} if attempt else {}
    payload |= {"database-target": "production"} if agentic else {}
    dispatch(state, EVENT_TYPES[agentic], payload, "ingest-token")


def dispatch(state: State, event_type: str, payload: Json, by: str) -> None:
    if event_type == videos.EVENT_TYPE and state.app_version == "new":
        videos.dispatch(state, payload, by)
    if event_type not in EVENT_TYPES or state.faults.take("vanishing_dispatches"):
        return
    split_off = state.app_version == "split" and event_type == EVENT_TYPES[1]
    event = Event("repository_dispatch", by, state.app_code.head.sha, event_type, payload=payload)
    workflow = AGENTIC_INGEST if split_off else INGEST
    run = state.actions.start(workflow, event, event_type, lambda r: Ingest(state, r).script(), 5)
    run.stuck = state.faults.take("stuck_app_runs")


def workflows(state: State) -> list[Workflow]:
    return [
        INGEST,
        *{"split": [AGENTIC_INGEST], "new": [videos.PUBLISH]}.get(state.app_version, []),
    ]


def benchmark_rows(artifacts: Mapping[str, Artifact]) -> list[Json]:
    uploads = (artifact for name, artifact in artifacts.items() if name.startswith("bmk_"))
    return [row for upload in uploads for row in upload.files.values() if isinstance(row, dict)]


def _list_untraced_rows(artifacts: Mapping[str, Artifact]) -> list[Json]:
    """Return the rows of each artifact `bmk_NAME` for which there is no artifact `NAME`."""
    return benchmark_rows(
        {
            name: artifact
            for name, artifact in artifacts.items()
            if name.startswith("bmk_agentic_") and name.removeprefix("bmk_") not in artifacts
        }
    )


def _has_unreadable_file(artifacts: Mapping[str, Artifact]) -> bool:
    uploads = (artifact for name, artifact in artifacts.items() if name.startswith("bmk_"))
    try:
        for upload in uploads:
            for name, content in upload.files.items():
                if name.endswith(".json") and isinstance(content, bytes):
                    json.loads(content)
    except ValueError:
        return True
    return False


class Ingest:
    """One attempt of an app run. It stays green however many rows it skips."""

    def __init__(self, state: State, run: Run) -> None:
        self.state, self.run, payload = state, run, run.event.payload
        self.source_id = str(payload.get("source-run-id") or payload.get("run-id"))
        self.merge_id = str(payload.get("merge-run-id") or payload.get("run-id"))
        # The older versions of the app always take the latest attempt.
        self.attempt = payload.get("source-run-attempt") if state.app_version == "new" else None
        self.target = payload.get("database-target", "production")
        self.delivery: Delivery | None = None
        self.counts: dict[str, Counter[str]] = {}
        self.unmapped: set[str] = set()
        self.aggregate_copies = 0
        self.has_unreadable_file = self.has_failed_write = False
        self.bugs = state.app_code.commits[run.event.sha].bugs  # a re-run keeps its commit
        self._every_third = cycle([True, False, False])

    def script(self) -> Process:
        version = self.state.app_version
        early, late = version != "new", version != "split"

        def is_production() -> bool:
            return bool(self.target == "production")

        steps = [
            Step("Select ingest target", lambda: f"Selected ingest target: {self.target}"),
            *[Step("Check pending migrations", self._check_migrations)] * (not early),
            Step("Prepare artifacts from InferenceX", self._prepare),
            *[Step("Run migrations", self._apply_migrations)] * early,
            Step(STORE_STEP, self._store),
            Step("Apply run overrides"),
            *[Step("Verify database")] * early,
            Step("Invalidate Vercel cache"),
            *[Step("Warm dashboard caches")] * (not early),
            *[Step("Verify PowerX source, database and public API")] * late,
            *[Step("Verify database")] * (not early),
            *[Step("Check database writes", self._check_writes, always=True)] * late,
            *[Step("Retain PowerX publication receipt", self._retain, always=True)] * late,
            Step("Check for unmapped entities", always=True),
            Step("Notify Slack on unmapped entities", when=lambda: self.unmapped),
            *[Step(CALLBACK_STEP, self._run_callback_step, always=True)] * (not early),
            *[Step("Prepare large AgentX results", self._warm_caches, is_production)] * (not early),
        ]
        name = "Ingest benchmark results" if late else "ingest"
        try:
            yield from self.state.actions.job(self.run, name, 90, steps)
        except Cancelled:
            self._handle_cancellation()

    def _handle_cancellation(self) -> None:
        """Leave the rows pending if `STORE_STEP` was in progress, and send the callback."""
        steps = self.run.jobs[0].steps
        skipped_steps = [name for name, conclusion in steps.items() if conclusion == "skipped"]
        if skipped_steps[:1] == [STORE_STEP] and "failure" not in steps.values():
            steps[STORE_STEP] = "cancelled"
            with suppress(StepFailed, JobTimeoutError):
                self._store(is_cancelled=True)
        if CALLBACK_STEP in skipped_steps:
            steps[CALLBACK_STEP] = "success"
            self.run.jobs[0].log.append((self.state.now, self._run_callback_step()))

    def _check_migrations(self) -> str:
        migrations = self.state.app_code.commits[self.run.event.sha].migrations
        unapplied = sorted(migrations - self.state.dashboard.applied_migrations)
        if unapplied:
            files = f"{len(unapplied)} migration file(s) in packages/db/migrations"
            summary = f"{files} are not recorded in schema_migrations."
            raise StepFailed("\n  ".join([summary, *unapplied]), is_annotation=True)
        return "Migrations: all applied"

    def _apply_migrations(self) -> None:
        migrations = self.state.app_code.commits[self.run.event.sha].migrations
        self.state.dashboard.applied_migrations |= migrations

    def _check_writes(self) -> None:
        if self.has_failed_write:
            message = f"availability for {self.counts['benchmark'].total()} row(s) (code 40P01)"
            raise StepFailed(f"{message}: deadlock detected", is_annotation=True)

    def _warm_caches(self) -> None:
        if self.state.faults.take("warmup_timeouts"):
            raise JobTimeoutError

    def _find(self, run_id: str, variable: str) -> Run | None:
        if not run_id.isdecimal():
            raise StepFailed(f"{variable} must be a numeric GitHub Actions run ID")
        return self.state.actions.runs.get(int(run_id))

    def _prepare(self) -> str:
        source = self._find(self.source_id, "SOURCE_RUN_ID")
        merge = self._find(self.merge_id, "MERGE_RUN_ID")
        attempt = int(self.attempt or (source.attempt if source else 1))
        if source and not 1 <= attempt <= source.attempt:
            raise StepFailed(f"Invalid attempt {attempt} for run {source.id}")
        if source is None or not (kept := source.get_attempt(attempt).kept(self.state.now)):
            raise StepFailed(f"No unexpired artifacts found on source run {self.source_id}")
        metadata = merge.kept(self.state.now).get("changelog-metadata") if merge else None
        if merge is None or (metadata is None and merge is not source):
            raise StepFailed(f"No changelog-metadata artifact found on merge run {self.merge_id}")
        stand_in = {"base_ref": "unknown", "head_ref": source.branch, "entries": []}
        evals = kept.get("eval_results_all")
        self.delivery = Delivery(
            source,
            merge,
            metadata.files["changelog_metadata.json"] if metadata else stand_in,
            benchmark_rows(kept),
            evals.files["agg_eval_all.json"] if evals else [],
            attempt,
            _list_untraced_rows(kept),
        )
        self.has_unreadable_file = _has_unreadable_file(kept)
        self.aggregate_copies = len(self.delivery.rows) if "results_bmk" in kept else 0
        plus = "" if merge is source else " plus the merge-run changelog"
        lines = [
            f"Source run: {source.id} (attempt {attempt})",
            f"Merge run:  {merge.id} (attempt {merge.attempt})",
            f"Selected {len(kept)} of {len(source.artifacts)} source-run artifact upload(s){plus}:",
            *(f"  {timestamp(a.created_at)}  {a.id}  {a.name}" for a in kept.values()),
        ]
        return "\n".join(lines)

    def _store(self, is_cancelled: bool = False) -> str:
        assert self.delivery is not None
        dashboard = self.state.dashboard
        if self.target != "production":
            dashboard = type(dashboard)()
        source, entries = self.delivery.source, self.delivery.metadata["entries"]
        attempt = self.delivery.attempt
        if self.state.dashboard.overrides.purges((source.id, attempt)):
            return f"  Run {source.id} attempt {attempt} is purged via run-overrides — skipping."
        if "fails" in self.bugs:
            raise StepFailed("TypeError: a column of the results is undefined")
        if len({bool(entry.get("append-only")) for entry in entries}) > 1:
            raise StepFailed("Only some of the changelog's entries are append-only")
        # The workflow waits only for a source run that is also the merge run.
        is_unfinished = (
            source is not self.delivery.merge and not source.get_attempt(attempt).conclusion
        )
        if is_unfinished and self.state.app_version == "new" and self.target == "production":
            raise StepFailed(f"Source run {source.id} has no conclusion")
        faults = self.state.faults
        if is_cancelled or faults.take("ingest_timeouts"):
            dashboard.store(self.delivery, self._strikes, is_interrupted=True)
            raise JobTimeoutError
        self.has_failed_write = faults.take("failed_writes")
        self.has_unreadable_file |= faults.take("unreadable_files")
        publishes = not (self.has_failed_write or self.has_unreadable_file)
        self.counts, self.unmapped = dashboard.store(
            self.delivery, self._strikes, publishes=publishes
        )
        rows, evals = self.counts["benchmark"], self.counts["eval"]
        skipped = sum(tally["skipped"] + tally["unmapped"] for tally in (rows, evals))
        lines = [
            f"  Run ID:      {self.source_id}",
            *[f"  Trigger Run: {self.merge_id}"] * (self.merge_id != self.source_id),
            f"  Benchmark results: {rows['new']} new, {rows['duplicate']} duplicate"
            " (ON CONFLICT updates)",
            f"  Eval results:      {evals['new']} new",
            f"  Changelog entries: {len(entries) or 1} written",
            *[f"  Skipped: {skipped} rows"] * (skipped > 0),
            "=== ingest-ci-run complete ===",
        ]
        rows["skipped"] += self.aggregate_copies  # harmless, but the report counts them
        return "\n".join(lines)

    def _strikes(self, fault: str) -> bool:
        if fault == "skipped_rows" and "skips-some-rows" in self.bugs:
            return next(self._every_third)
        return BUGS.get(fault) in self.bugs or self.state.faults.take(fault)

    def _retain(self) -> None:
        if self.counts:
            files = {"power-publication.json": {"runId": self.source_id}}
            self.state.actions.upload(self.run, f"power-publication-{self.source_id}", files)

    def _run_callback_step(self) -> str:
        """Send the callback, and return the `env` block that the runner logs for the step."""
        self._call_back()
        return f"env:\n  MERGE_RUN_ID: {self.merge_id}\n  SOURCE_RUN_ID: {self.source_id}"

    def _call_back(self) -> None:
        state = self.state
        merge = state.actions.runs.get(int(self.merge_id)) if self.merge_id.isdecimal() else None
        if not state.mix.reports_ingests or merge is None:
            return
        report = self._report(merge)

        def script(run: Run) -> Process:
            post = Step("Comment on the merged PR", lambda: _post(state, merge, report))
            yield from state.actions.job(run, "report", 5, [post])

        event = Event("repository_dispatch", BOT, state.store.main, "ingest-results-completed")
        state.actions.start(CALLBACK, event, f"Report ingest of merge run {merge.id}", script)

    def _report(self, merge: Run) -> str:
        conclusions = self.run.jobs[0].steps.values()
        failed = self.run.cancelled or "failure" in conclusions or "cancelled" in conclusions
        outcome = "❌ Could not ingest into" if failed else "✅ Ingested into"
        source_url = merge.url.replace(str(merge.id), self.source_id)
        lines = [
            f"<!-- ingest-results-report merge-run={merge.id} -->",
            f"**Ingest report** — {outcome} `{self.target}`",
            "",
            f"[Ingest workflow]({self.run.url}/attempts/{self.run.attempt}) · "
            f"[Merge Ingest run]({merge.url}) · [Benchmark source run]({source_url})",
        ]
        if self.counts:
            table = [["Category", *COLUMNS], ["---"] * 6]
            for category in ("benchmark", "eval", "trace", "power"):
                tally = self.counts.get(category, Counter())
                table.append([category, *(str(tally[column]) for column in COLUMNS)])
            lines += ["", *(f"| {' | '.join(cells)} |" for cells in table)]
        if self.unmapped:
            lines += ["", f"⚠️ Unmapped models: {', '.join(sorted(self.unmapped))}"]
        return "\n".join(lines)


def _post(state: State, merge: Run, report: str) -> None:
    if merge.workflow.file != "merge-ingest.yml":
        return
    marker = report.partition("\n")[0]
    for pr in state.hub.pulls_with(merge.event.sha):
        own = [c for c in pr.comments if c.author.login == BOT and c.body.startswith(marker)]
        if own:
            state.hub.edit_comment(own[0], report, BOT)
        else:
            state.hub.comment(pr, report, BOT)
