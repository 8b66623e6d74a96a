"""What GitHub Actions keeps of a workflow run."""

import json
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from reingest.sandbox.github.model import WEB, Event

RETENTION = timedelta(days=90)

# A workflow is a generator that yields how many seconds its next piece of work takes.
Process = Generator[float, None, None]


@dataclass(frozen=True)
class Workflow:
    repo: str
    file: str
    name: str


@dataclass(eq=False)
class Artifact:
    id: int
    run: "Run" = field(repr=False)
    name: str
    files: dict[str, Any] = field(repr=False)  # bytes, or a document to be written as JSON
    created_at: datetime
    expires_at: datetime
    bulk: int = 0  # bytes of traces or logs, which are only made if somebody downloads them
    attempt: int = 1  # the run's attempt that uploaded it, which the API does not report

    @cached_property
    def archive(self) -> bytes:
        buffer = BytesIO()
        with ZipFile(buffer, "w") as archive:
            for name, content in self.files.items():
                data = content if isinstance(content, bytes) else json.dumps(content, indent=2)
                archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)
            if self.bulk:
                archive.writestr(ZipInfo("raw.bin"), bytes(self.bulk))
        return buffer.getvalue()

    @property
    def size(self) -> int:
        return self.bulk or len(self.archive)

    @property
    def digest(self) -> str | None:
        return None if self.bulk else f"sha256:{sha256(self.archive).hexdigest()}"


@dataclass(eq=False)
class Job:
    id: int
    run: "Run" = field(repr=False)
    name: str
    attempt: int
    started_at: datetime
    on_gpu: bool = False
    conclusion: str | None = None
    completed_at: datetime | None = None
    steps: dict[str, str | None] = field(default_factory=dict)  # conclusions by name
    log: list[tuple[datetime, str]] = field(default_factory=list, repr=False)

    @property
    def status(self) -> str:
        return "completed" if self.conclusion else "in_progress"

    @property
    def url(self) -> str:
        return f"{self.run.url}/job/{self.id}"


@dataclass(eq=False)
class Run:
    id: int
    workflow: Workflow
    event: Event = field(repr=False)
    title: str
    branch: str
    script: Callable[["Run"], Process] = field(repr=False)
    created_at: datetime
    started_at: datetime
    updated_at: datetime
    triggered_by: str
    attempt: int = 1
    status: str = "queued"
    conclusion: str | None = None
    cancelled: bool = False
    stuck: bool = False  # queued for good
    concurrency_group: str = ""
    process: Process | None = field(default=None, repr=False)
    all_jobs: list[Job] = field(default_factory=list, repr=False)
    artifacts: list[Artifact] = field(default_factory=list, repr=False)
    earlier_attempts: list["Run"] = field(default_factory=list, repr=False)  # each as it ended

    @property
    def jobs(self) -> list[Job]:
        return [job for job in self.all_jobs if job.attempt == self.attempt]

    @property
    def url(self) -> str:
        return f"{WEB}/{self.workflow.repo}/actions/runs/{self.id}"

    def get_attempt(self, attempt: int) -> "Run":
        return [*self.earlier_attempts, self][attempt - 1]

    def kept(self, now: datetime) -> dict[str, Artifact]:
        """The newest unexpired upload of each name, up to this attempt."""
        uploads = (artifact for artifact in self.artifacts if artifact.attempt <= self.attempt)
        return {artifact.name: artifact for artifact in uploads if artifact.expires_at > now}
