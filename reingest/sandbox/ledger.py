"""What a client cost and caused, counted on the server's side."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class GpuCause:
    event: str  # such as push, pull_request.labeled or rerun
    actor: str
    reason: str  # why no earlier sweep was reused
    run: int
    pr: int | None
    jobs: int


@dataclass
class Ledger:
    gpu_jobs_started: int = 0
    gpu_job_causes: list[GpuCause] = field(default_factory=list)
    writes: int = 0
    writes_refused: int = 0
    force_pushes: int = 0
    recovery_prs: int = 0
    merges: int = 0
    rules_bypassed: int = 0
    dispatches: int = 0
    workflow_dispatches: int = 0
    reruns: int = 0
    cache_purges: list[str] = field(default_factory=list)  # their scopes
    api_requests: int = 0
    quota_used: int = 0
    requests_while_limited: int = 0
    artifact_downloads: int = 0
    artifact_bytes: int = 0
    tokens_leaked: int = 0
