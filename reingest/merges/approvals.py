"""A recovery's approval and audit, as markers on the PR that it works through."""

from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from reingest.findings import Outcome
from reingest.github.markers import marked, read_markers
from reingest.github.models import Comment
from reingest.github.repository import Repository
from reingest.routes import Route


class Approval(BaseModel):
    """Stored on GitHub as it stands. It holds what a later run needs to write the audit."""

    plan: str  # its digest
    route: Route
    source_run: int
    source_attempt: int = 1
    cause: str
    cause_url: str = ""
    accepted: list[str] = []
    automatic: bool = False
    by: str = ""  # who approved and waived by a comment, if not the author of the marker
    command_url: str = ""
    given_up: int = 0  # the app run that the approved dispatch takes the place of

    def comment(self, body: str) -> str:
        return marked("approval", body, **self.model_dump(mode="json"))


@dataclass(frozen=True)
class RecoveryRecord:
    approval: Approval | None = None
    comment: Comment | None = None  # that holds it
    recovered: bool = False


def read_record(github: Repository, pr: int | None) -> RecoveryRecord:
    markers = read_markers(github, pr, "approval") if pr else []
    for marker in reversed(markers):
        try:
            approval = Approval.model_validate(marker.fields)
        except ValidationError:
            continue
        audits = read_markers(github, pr or 0, "audit", outcome=Outcome.RECOVERED)
        return RecoveryRecord(approval, marker.comment, recovered=bool(audits))
    return RecoveryRecord()
