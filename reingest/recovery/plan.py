"""The one model behind the terminal, `--json`, the Prefect artifacts and the audit comment."""

import hashlib
import json
from datetime import datetime
from typing import Any

from pydantic import BaseModel, computed_field

from reingest.curves.summary import CurveSummary
from reingest.findings import Finding, Outcome, blocking
from reingest.publications.verification import Proof
from reingest.results.coverage import CoverageFacts
from reingest.routes import Route


class Loss(BaseModel):
    id: str
    summary: str
    of: str  # the original PR, or the last attempt to recover it
    url: str = ""  # of the job or run that shows it
    error: str = ""


class SourceFacts(BaseModel):
    url: str
    attempt: int
    sha: str
    conclusion: str
    expires_at: datetime | None
    contents: str


class Plan(BaseModel):
    """Filled in as far as the investigation got."""

    outcome: Outcome = Outcome.PLANNED
    route: Route | None = None
    pr: int | None = None
    title: str = ""
    url: str = ""
    merge: str = ""
    generation: str = ""
    cause: Loss | None = None
    entries: list[dict[str, Any]] = []
    entries_text: str = ""
    source_run: int | None = None
    source: SourceFacts | None = None
    passed_over: dict[int, str] = {}
    coverage: CoverageFacts | None = None
    curves: list[CurveSummary] = []
    writes: list[str] = []
    findings: list[Finding] = []
    recovery_pr: int | None = None
    recovery_pr_url: str = ""
    repeats: str = ""  # the run and attempt that a re-run or a dispatch would repeat

    @computed_field  # type: ignore[prop-decorator]
    @property
    def digest(self) -> str:
        """What an approval is for. It changes with the source, entries, route or findings."""
        source = self.source and (self.source_run, self.source.attempt, self.source.sha)
        findings = sorted((f.id, f.message, f.evidence) for f in self.findings)
        facts = [self.merge, self.route, self.repeats, source, self.entries_text, findings]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]

    @property
    def name(self) -> str:
        return f"PR {self.pr}" if self.pr else f"commit {self.merge[:10]}"


class RecoveryReport(Plan):
    """A plan, and what came of it."""

    accepted: list[str] = []
    merge_run_url: str = ""
    proof: Proof | None = None
    videos: str = ""  # what the app has stored of them
    audit_url: str = ""
    comment_url: str = ""  # of the plan on the original PR

    @property
    def proven(self) -> str:
        return "; ".join(filter(None, [self.proof.summary if self.proof else "", self.videos]))

    @property
    def headline(self) -> str:
        stops = " ".join(stop.message for stop in blocking(self.findings, self.accepted))
        return stops or self.proven
