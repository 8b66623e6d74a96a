"""What the tasks of one CollectiveX ingest share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from reingest.collectivex.access import Access
from reingest.collectivex.notes import Notes
from reingest.collectivex.report import CollectivexReport
from reingest.collectivex.request import CollectivexRequest
from reingest.collectivex.store import Store
from reingest.collectivex.validation import Validator
from reingest.consent import Consent
from reingest.findings import Finding, blocking


@dataclass
class IngestContext:
    request: CollectivexRequest
    access: Access
    store: Store
    notes: Notes
    consent: Consent
    report: CollectivexReport
    validator: Validator = field(default_factory=Validator)
    purge_owed: bool = False

    def is_stopped_by(self, findings: Iterable[Finding]) -> bool:
        return bool(blocking(findings, self.consent.accept))

    def about_to_write(self) -> None:
        if not self.purge_owed:
            self.notes.purge_owed.write("yes")
            self.purge_owed = True
