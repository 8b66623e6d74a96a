"""What the dashboard, the app and GitHub have on record about runs, each read once."""

from collections.abc import Callable, Iterable
from datetime import date, datetime

from reingest.curves.corrections import Corrections
from reingest.curves.reading import read_dashboard
from reingest.curves.stored import read_stored
from reingest.diagnosis.trace import RUN_APPEARS, IngestTrace
from reingest.git.history import Commit, committed_at
from reingest.github.models import Artifact, PullRequest, Run
from reingest.merges.merge import Merge
from reingest.results.artifacts import has_results
from reingest.services import Services
from reingest.sources.selection import list_sweeps
from reingest.upstream.rules import detect

FindPull = Callable[[int], PullRequest | None]


class RunRecords:
    def __init__(self, services: Services, main: Commit, find_pull: FindPull | None = None) -> None:
        """`find_pull` replaces the request for each PR where many will be needed."""
        self.services, self.main = services, main
        self.reading = read_dashboard(services)
        self.corrections = Corrections(services.app.file)
        self._find_pull = find_pull or services.github.pulls.find
        self._sweeps: dict[int, dict[Run, list[Artifact]]] = {}

    def find_pull(self, merge: Merge) -> PullRequest | None:
        return self._find_pull(merge.pr) if merge.pr else None

    def list_ingested_runs(self, merge: Merge, at: datetime | None = None) -> dict[int, date]:
        """Return the runs that the app has ingested for `merge`, each with the ingest's day.

        It reads the day of `at`, which is by default the time of the merge.
        """
        started_at = at or committed_at(merge.commit)
        return {
            changelog.source_run_id: day
            for day in sorted({started_at.date(), (started_at + RUN_APPEARS).date()})
            for changelog in self.reading.list_changelogs(day)
            if changelog.head_ref == merge.sha
        }

    def list_runs_ingested_by(self, trace: IngestTrace) -> dict[int, date]:
        """Return the runs that the app has ingested under the merge run of `trace`, with days."""
        if trace.workflow_run is None or trace.run is None:
            return self.list_ingested_runs(trace.merge)
        days = self.list_ingested_runs(trace.merge, trace.run.created_at)
        return {run_id: day for run_id, day in days.items() if run_id == trace.source_run}

    def list_sweeps(self, pull: PullRequest) -> dict[Run, list[Artifact]]:
        """Return the PR's sweeps that have or had results, the successful and newest first."""
        if pull.number not in self._sweeps:
            services = self.services
            runs = list_sweeps(services, pull, detect(self.main, services.settings))
            runs.sort(key=lambda run: run.conclusion != "success")
            uploads = {run: services.github.actions.artifacts(run.id) for run in runs}
            self._sweeps[pull.number] = {
                run: artifacts
                for run, artifacts in uploads.items()
                if has_results(artifact.name for artifact in artifacts)
            }
        return self._sweeps[pull.number]

    def has_published_snapshot(self, snapshot: Run, models: Iterable[str]) -> bool:
        """Whether the app has stored rows of `snapshot`, and does not hold them as pending."""
        run_configs = self.reading.day(snapshot.created_at.date()).run_configs
        is_stored = any(config.github_run_id == snapshot.id for config in run_configs)
        return is_stored and not read_stored(self.reading, snapshot.id, models).is_pending

    def is_purged(self, run_id: int, attempt: int | None = None) -> bool:
        """Whether the app has purged a run, or its `attempt`, which is by default the latest."""
        if not self.corrections.purge(run_id):
            return False
        run = self.services.github.actions.run(run_id)
        return run is None or self.corrections.purge(run_id, attempt or run.run_attempt) is not None
