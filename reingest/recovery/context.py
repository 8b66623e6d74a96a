"""What planning is asked, what it knows on the way, and what it ends with."""

from dataclasses import dataclass
from functools import cached_property

from reingest.diagnosis.trace import IngestTrace
from reingest.findings import Finding, Halt, Outcome, blocking
from reingest.github.models import Run
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.lookup import LocatedMerge
from reingest.merges.recovery_prs import RecoveryPrs
from reingest.publications.expected import MergePublication
from reingest.publications.facts import PublicationStatus
from reingest.publications.index import PublicationIndex
from reingest.recovery.plan import Plan
from reingest.recovery.repair import Repair
from reingest.routes import Route


@dataclass(frozen=True)
class RecoveryRequest:
    """The target and the source, as a person pasted them, and the route that they require."""

    target: str
    source: str = ""
    route: Route | None = None


@dataclass(frozen=True)
class PlanningContext:
    """What is known about a merge's ingest before a repair is chosen."""

    plan: Plan  # filled in along the way
    located: LocatedMerge
    index: PublicationIndex
    publication: MergePublication
    recovery_prs: RecoveryPrs | None
    traces: list[IngestTrace]  # the original's, then each recovery's

    named: int | None  # the source that the operator named

    @property
    def scope(self) -> IngestScope:
        return self.publication.scope

    @cached_property
    def chosen_source(self) -> int | None:
        """The source that a person wants: named now, or approved before."""
        return self.named or self.index.loader.find_approved_source(self.publication, self.open_pr)

    @cached_property
    def status(self) -> PublicationStatus:
        return self.index.get_status(self.publication, self.chosen_source)

    @property
    def trace(self) -> IngestTrace:
        """The ingest that published the merge, or that shows why it is lost."""
        return self.index.get_trace(self.publication, self.status)

    @property
    def open_pr(self) -> int | None:
        return self.recovery_prs.open_number if self.recovery_prs else None

    def add_findings(self, *groups: list[Finding]) -> None:
        """Adds them to the plan. Raises `Halt` for a stop that nobody can waive."""
        findings = [finding for group in groups for finding in group]
        self.plan.findings += findings
        if any(not finding.waivable for finding in blocking(findings)):
            raise Halt(Outcome.STOPPED)


@dataclass
class PlannedRecovery:
    """A plan, with what is needed to carry it out."""

    plan: Plan
    recovery_prs: RecoveryPrs | None = None
    repair: Repair | None = None  # None when there is nothing to do, or no way to do it
    pending_workflow_run: Run | None = None  # of the recovery workflow, for an unknown merge

    @property
    def open_pr(self) -> int | None:
        return self.recovery_prs.open_number if self.recovery_prs else None

    @property
    def needs_a_pr(self) -> bool:
        repair = self.repair
        return repair is not None and repair.route is Route.RECOVERY_PR and not repair.underway
