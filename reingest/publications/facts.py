"""The plain data from which a publication's status follows, and that status."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from reingest.curves.stored import StoredRun
from reingest.dashboard.curves import Curve, Spot
from reingest.ingest.videos import StoredVideos
from reingest.publications.comparison import RunComparison
from reingest.upstream.causes import Cause


@dataclass(frozen=True)
class IngestFacts:
    """How far the run of one merge, or of the recovery workflow, got."""

    id: str
    cause: Cause | None = None
    source_run: int | None = None
    is_ingested: bool = False  # the app's run succeeded
    is_in_flight: bool = False
    is_workflow_run: bool = False
    videos: StoredVideos | None = None  # if it dispatched any


@dataclass(frozen=True)
class SweepFacts:
    """A sweep that has or had results."""

    id: int
    is_successful: bool = True
    head_sha: str = ""


@dataclass(frozen=True)
class Provenance:
    """Where a source run comes from, and which other sweeps the merged PR has."""

    origin: Literal["own", "foreign", "deleted"]
    sweep: SweepFacts
    is_outdated: bool = False  # the PR changed what it measured, and swept that again
    has_planned_images: bool = True
    pr_sweeps: tuple[SweepFacts, ...] = ()  # not read for the PR's own run with all its points
    has_flawless_sweep: bool = False


@dataclass(frozen=True)
class SourceFacts:
    """A run that may hold the publication's results."""

    run_id: int
    run_comparison: RunComparison | None  # `None` if a person chose another run
    ingest_id: str | None = None  # of the ingest that took it, or should have
    was_ingested: bool = False
    provenance: Provenance | None = None  # `None` if it is beyond doubt the right run
    keys: frozenset[str] | None = None  # if a recovery swept it anew, the keys that it covers
    is_purged: bool = False
    correction_file: str = ""  # the app's file that changes its rows on purpose


@dataclass(frozen=True)
class VideoFacts:
    own_sweep_ids: frozenset[int]
    undispatched: tuple[StoredVideos, ...]  # of those sweeps, for a dispatch by hand


@dataclass(frozen=True)
class PublicationFacts:
    spots_by_key: Mapping[str, frozenset[Spot]] = field(default_factory=dict)  # as planned
    sources: tuple[SourceFacts, ...] = ()  # the likeliest first
    ingests: tuple[IngestFacts, ...] = ()  # the original's first, and then in order of time
    expects_rows: bool = True
    videos: VideoFacts | None = None  # if it expects any
    read_error: str = ""  # why the dashboard could not be read
    is_deferred: bool = False  # its values are yet to be compared


@dataclass(frozen=True)
class PublicationStatus:
    state: Literal["published", "purged", "lost", "unknown"]
    ingest_id: str | None = None  # of the ingest that published it, or shows why it is lost
    cause: Cause | None = None
    source_run: int | None = None  # that was published or purged, or is stored only in part
    run_comparison: RunComparison | None = None  # of `source_run`
    correction_file: str = ""
    is_manual: bool = False  # no merge's ingest took `source_run`
    stored_runs: tuple[StoredRun, ...] = ()  # of the right sources
    wrong_sources: frozenset[int] = frozenset()
    wrongly_ingested: tuple[int, ...] = ()
    incomplete_curves: frozenset[Curve] = frozenset()
    reason: str = ""  # why it is unknown
    videos: StoredVideos | None = None  # once they are all stored, or if the app does not tell
