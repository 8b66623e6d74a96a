"""What a rule has to say, and how a run can end. The modules here declare every finding."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal


class Outcome(StrEnum):
    PLANNED = "planned"
    RECOVERED = "recovered"
    PUBLISHED = "published"
    WITHDRAWN = "withdrawn"
    ALREADY_PUBLISHED = "already-published"
    NOTHING_OWED = "nothing-owed"
    STOPPED = "stopped"
    WAITING = "waiting"
    UNVERIFIED = "unverified"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    """What a rule found.

    Its text is plain, so whoever writes it somewhere escapes it (`text.py`).
    """

    id: str
    level: Literal["warn", "stop"]
    message: str
    remedy: str = ""
    evidence: tuple[str, ...] = ()
    waivable: bool = False

    def as_warning(self) -> "Finding":
        """Returns the same finding as a warning, for a place where it stops nothing."""
        return replace(self, level="warn", waivable=False)


@dataclass(frozen=True)
class FindingKind:
    """The one declaration of a finding. Call it to report an occurrence."""

    id: str
    level: Literal["warn", "stop"]
    meaning: str
    remedy: str = ""
    message: str = ""  # for an occurrence that brings none of its own
    waivable: bool = False
    may_pass: bool = False  # a later run may get past it, so our PR stays open

    def __call__(
        self, message: str = "", evidence: Iterable[str] = (), *, remedy: str = ""
    ) -> Finding:
        said = message or self.message or self.meaning
        advice = remedy or self.remedy
        return Finding(self.id, self.level, said, advice, tuple(evidence), self.waivable)


def warn(id: str, meaning: str, remedy: str = "", *, message: str = "") -> FindingKind:
    """Declares a finding that is shown and stops nothing."""
    return FindingKind(id, "warn", meaning, remedy, message)


def stop(
    id: str, meaning: str, remedy: str = "", *, message: str = "", may_pass: bool = False
) -> FindingKind:
    """Declares a stop that nobody can waive."""
    return FindingKind(id, "stop", meaning, remedy, message, may_pass=may_pass)


def waivable_stop(
    id: str, meaning: str, remedy: str, *, message: str = "", may_pass: bool = False
) -> FindingKind:
    """Declares a stop that `--accept` waives, for the message and evidence that were shown."""
    return FindingKind(id, "stop", meaning, remedy, message, waivable=True, may_pass=may_pass)


def blocking(findings: Iterable[Finding], accepted: Collection[str] = ()) -> list[Finding]:
    """Returns the stops that still stand after the operator's waivers."""
    return [
        finding
        for finding in findings
        if finding.level == "stop" and not (finding.waivable and finding.id in accepted)
    ]


def verdict(findings: Collection[Finding]) -> Literal["ok", "warn", "stop"]:
    return "stop" if blocking(findings) else "warn" if findings else "ok"


@dataclass(frozen=True)
class Ending:
    """A task's answer that the run has nothing more to do."""

    outcome: Outcome
    findings: tuple[Finding, ...] = ()


class Halt(Exception):
    """Stops a run from inside a task, with the findings that say why."""

    def __init__(self, outcome: Outcome, *findings: Finding) -> None:
        super().__init__(outcome, *findings)
        self.outcome = outcome
        self.findings = findings

    def __str__(self) -> str:
        return " ".join(finding.message for finding in self.findings) or self.outcome
