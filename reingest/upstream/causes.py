"""The ways in which an ingest is lost."""

from dataclasses import dataclass
from enum import Enum

from reingest.github.models import Job


class Cause(Enum):
    """A way to lose an ingest. Its id is what JSON and the markers on GitHub hold."""

    NO_PIN = "L1", "the PR was merged without an authorized reuse command"
    NO_PIN_AGENTIC = (
        "L2",
        "the PR, whose plan is agentic, was merged without an authorized reuse command",
    )
    PIN_REJECTED = "L3", "upstream rejected the PR's reuse command"
    CHANGELOG_REJECTED = "L4", "upstream's planner rejected the changelog"
    PR_NOT_FOUND = "L5", "upstream could not tell which PR the merge came from"
    NO_MERGE_RUN = "L6", "GitHub has no run for the merge"
    MERGE_RUN_BROKE_OFF = "L7", "the merge's run was skipped, or broke off early"
    METADATA_NOT_UPLOADED = "L8", "the changelog metadata was not uploaded"
    DISPATCH_FAILED = "L9", "the dispatch to the app failed"
    APP_NEVER_STARTED = "L10", "the dispatch was accepted, but the app started no run"
    APP_FAILED = "L11", "the app's ingest failed"
    WRONG_SOURCE = "L12", "another run than the right one was ingested"
    ROWS_MISSING = "L13", "the app's ingest succeeded, but rows are missing"
    VIDEOS_MISSING = "L14", "the videos were dispatched, but the app has not stored them"
    TRAILERS_MISSING = "L15", "the PR pinned a run, but its squash commit lacks the pin trailers"
    TRAILERS_MALFORMED = (
        "L16",
        "a pin trailer of the squash commit is absent, repeated or malformed",
    )
    TRAILERS_OUTDATED = "L17", "the pin trailers are outdated: they name another head or attempt"
    VIDEOS_NOT_DISPATCHED = "L18", "the merge's run failed before it published the videos"

    def __init__(self, id: str, summary: str) -> None:
        self.id, self.summary = id, summary

    def __repr__(self) -> str:
        """The scan hashes this into its runs' tags, so it must stay the same between releases."""
        return f"<Cause.{self.id}: {self.summary!r}>"

    @classmethod
    def with_id(cls, id: str) -> "Cause | None":
        return next((cause for cause in cls if cause.id == id), None)


@dataclass(frozen=True)
class Diagnosis:
    """With no cause, the run dispatched the ingest and the rest is up to the app."""

    cause: Cause | None = None
    job: Job | None = None  # the one to look at
    error: str = ""
    source_run: int | None = None
    swept_itself: bool = False
