"""What became of each commit and each run."""

import shlex
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from reingest.collectivex.commits import ResultsCommit
from reingest.collectivex.store import StoredRun
from reingest.findings import Finding, Outcome, blocking
from reingest.text import code_block, count, markdown

Status = Literal["stored", "skipped", "invalid", "refused", "planned", "dispatched"]
COMMITS_NAMED = 5


@dataclass(frozen=True)
class CommitResult:
    commit: ResultsCommit
    status: Status
    detail: str
    findings: tuple[Finding, ...] = ()
    superseded: bool = False  # a later commit has been dealt with too
    worth_retrying: bool = False  # refused, for a reason that can pass

    def __str__(self) -> str:
        run_id = self.commit.run_id or "-"
        return f"{self.commit.sha[:12]}  {run_id:10}  {self.status:8} {self.detail}"


@dataclass(frozen=True)
class Removal:
    run: StoredRun
    reason: str

    def __str__(self) -> str:
        return f"{self.run}: {self.reason}"


@dataclass
class CollectivexReport:
    dry_run: bool = False
    accepted: tuple[str, ...] = ()
    results: dict[str, CommitResult] = field(default_factory=dict)  # by sha, oldest first
    removals: list[Removal] = field(default_factory=list)  # done, if there is an archive
    archive: str | None = None
    restored: list[int] = field(default_factory=list)
    purged: bool = False
    other_findings: list[Finding] = field(default_factory=list)
    ending: Outcome | None = None  # where the rest does not imply it

    @property
    def findings(self) -> list[Finding]:
        """Every finding once, although a bad file stays in every commit until it is repaired."""
        results: dict[Finding, list[CommitResult]] = {}
        for result in self.results.values():
            for finding in result.findings:
                results.setdefault(finding, []).append(result)
        return [_located(*pair) for pair in results.items()] + self.other_findings

    @property
    def outcome(self) -> Outcome | Literal["dispatched"]:
        if self.ending:
            return self.ending
        if blocking(self.findings, self.accepted):
            return Outcome.STOPPED
        if self.dry_run:
            return Outcome.PLANNED
        statuses = {result.status for result in self.results.values()}
        if "stored" in statuses or self.archive or self.restored:
            return Outcome.PUBLISHED
        return "dispatched" if "dispatched" in statuses else Outcome.NOTHING_OWED

    @property
    def headline(self) -> str:
        statuses = Counter(result.status for result in self.results.values())
        parts = [f"{count(number, 'commit')} {status}" for status, number in statuses.items()]
        if self.removals:
            verb = "removed" if self.archive else "to remove"
            parts.append(f"{count(len(self.removals), 'run')} {verb}")
        if self.restored:
            verb = "to restore" if self.dry_run else "restored"
            parts.append(f"{count(len(self.restored), 'run')} {verb}")
        if self.purged:
            parts.append("cache purged")
        return ", ".join(parts) or "nothing was changed"

    def as_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "findings": [asdict(finding) for finding in self.findings],
            "commits": [
                {"sha": sha, "run_id": f.commit.run_id, "status": f.status, "detail": f.detail}
                for sha, f in self.results.items()
            ],
            "removals": [
                {"run_id": r.run.run_id, "sha": r.run.sha, "reason": r.reason}
                for r in self.removals
            ],
            "archive": self.archive,
            "restored": self.restored,
            "purged": self.purged,
        }

    def as_markdown(self) -> str:
        parts = [f"## CollectiveX: {self.outcome}", markdown(self.headline)]
        if self.results:
            rows = [
                f"| `{sha[:12]}` | {f.commit.run_id or ''} | {f.status} | {markdown(f.detail)} |"
                for sha, f in self.results.items()
            ]
            parts.append("\n".join(["| Commit | Run | Status | Detail |", "|---" * 4 + "|", *rows]))
        if self.removals:
            parts.append(removals_page(self.removals))
        if self.archive:
            parts.append(markdown(self.undo))
        for finding in self.findings:
            parts.append(f"**{finding.level} `{finding.id}`**: {markdown(finding.message)}")
            parts += [code_block("\n".join(finding.evidence))] if finding.evidence else []
            parts.append(markdown(finding.remedy))
        return "\n\n".join(parts)

    @property
    def undo(self) -> str:
        return f"To undo the removal: --restore {shlex.quote(self.archive or '')}"


def removals_page(removals: list[Removal]) -> str:
    items = [f"- {markdown(str(removal))}" for removal in removals]
    return "\n".join(["Runs to save to an archive and then remove:", "", *items])


def _located(finding: Finding, results: list[CommitResult]) -> Finding:
    shas = [result.commit.sha[:12] for result in results]
    where = f"in commit {', '.join(shas)}"
    if len(shas) > COMMITS_NAMED:
        where = f"in {len(shas)} commits, from {shas[0]} to {shas[-1]}"
    # A commit that can never be stored stays in the history, and must not stop every backfill.
    last = results[-1]
    is_past = last.status in ("invalid", "refused") and last.superseded and not last.worth_retrying
    level = "warn" if is_past else finding.level
    return replace(finding, level=level, evidence=(where, *finding.evidence))
