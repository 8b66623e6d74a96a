"""Workflow runs, and their jobs, logs and artifacts."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import IO, Any

from reingest import limits
from reingest.cache import DiskCache
from reingest.errors import TryLater
from reingest.github.models import Artifact, Job, Run
from reingest.github.run_lists import RunList
from reingest.http.transport import Transport, unless_missing
from reingest.limits import refuse_oversized

CLOCKS_DIFFER = timedelta(hours=1)
DOWNLOAD_TRIES = 3


class Actions:
    def __init__(self, transport: Transport, repo: str, cache: DiskCache) -> None:
        self._http = transport
        self._path = f"/repos/{repo}/actions"
        self._cache = cache

    def run(self, run_id: int) -> Run | None:
        found = unless_missing(lambda: self._http.get_json(f"{self._path}/runs/{run_id}"))
        return Run.model_validate(found) if found else None

    def get_attempt(self, run: Run, attempt: int) -> Run:
        """Return `run` as it was in `attempt`, which is at most `run.run_attempt`."""
        if attempt == run.run_attempt:
            return run
        reply = self._http.get_json(f"{self._path}/runs/{run.id}/attempts/{attempt}")
        return Run.model_validate(reply).model_copy(update={"created_at": run.created_at})

    def runs(self, workflow: str = "", **filters: str) -> Iterator[Run]:
        """Yields runs newest first. With filters it ends after 1,000; `runs_between` does not."""
        listed = self._list(workflow)
        return listed.matching(filters) if filters else listed.plain()

    def runs_between(
        self, start: datetime, end: datetime, workflow: str = "", **filters: str
    ) -> list[Run]:
        """Returns every run created in that span, newest first."""
        found = self._list(workflow).matching(filters, start.replace(microsecond=0), end)
        return sorted(found, key=lambda run: run.id, reverse=True)

    def runs_at(self, sha: str, committed_at: datetime, workflow: str = "") -> list[Run]:
        """Returns a commit's runs, newest first. Only the plain list can say that it has none."""
        listed, since = self._list(workflow), committed_at - CLOCKS_DIFFER
        found = list(listed.matching({"head_sha": sha}, since))
        return found or [run for run in listed.plain(since) if run.head_sha == sha]

    def _list(self, workflow: str) -> RunList:
        path = f"{self._path}/workflows/{workflow}/runs" if workflow else f"{self._path}/runs"
        return RunList(self._http, path)

    def jobs(self, run: Run, *, all_attempts: bool = False) -> list[Job]:
        params = {"filter": "all"} if all_attempts else {}
        listed = self._http.pages(f"{self._path}/runs/{run.id}/jobs", params, "jobs")
        return [Job.model_validate(job) for job in listed]

    def log(self, job: Job) -> str:
        """Returns a finished job's log, or nothing if it has none yet."""
        if job.status != "completed" or job.conclusion == "skipped":
            return ""
        path = f"{self._path}/jobs/{job.id}/logs"
        key = f"{self._http.origin}{path}"
        log = self._cache.get(key)
        if log is None:
            log = unless_missing(lambda: self._http.download(path, limits.LOG_BYTES))
            if log:
                self._cache.put(key, log)
        return (log or b"").decode("utf-8-sig", "replace")

    def artifacts(self, run_id: int) -> list[Artifact]:
        listed = self._http.pages(f"{self._path}/runs/{run_id}/artifacts", key="artifacts")
        return [Artifact.model_validate(artifact) for artifact in listed]

    def download(self, artifact: Artifact, into: IO[bytes]) -> None:
        """Downloads the artifact's zip, and checks it against its digest."""
        refuse_oversized(artifact.size_in_bytes, limits.ZIP_BYTES, f"artifact {artifact.name}")
        for _ in range(DOWNLOAD_TRIES):
            path = f"{self._path}/artifacts/{artifact.id}/zip"
            self._http.download_into(into, path, limits.ZIP_BYTES)
            into.seek(0)
            digest = hashlib.file_digest(into, "sha256")  # type: ignore[call-overload]
            if artifact.digest in ("", f"sha256:{digest.hexdigest()}"):
                return
        raise TryLater(f"artifact {artifact.name} does not match its digest")

    def force_cancel(self, run_id: int) -> None:
        """Cancels the run by force. A plain cancel would let it go on to dispatch the ingest."""
        self._http.write("POST", f"{self._path}/runs/{run_id}/force-cancel", follows_rename=True)

    def rerun(self, run_id: int, *, failed_only: bool) -> None:
        verb = "rerun-failed-jobs" if failed_only else "rerun"
        self._http.write("POST", f"{self._path}/runs/{run_id}/{verb}")

    def dispatch_workflow(
        self, workflow: str, ref: str, inputs: Mapping[str, Any], *, is_guarded: bool = False
    ) -> int | None:
        """Starts the workflow, and returns the new run's id if GitHub tells it."""
        body = {"ref": ref, "inputs": inputs, "return_run_details": True}
        path = f"{self._path}/workflows/{workflow}/dispatches"
        reply = self._http.write("POST", path, body, is_guarded=is_guarded)
        return int(reply["workflow_run_id"]) if reply else None
