"""From a sweep's artifacts to the rows that the app would store, and what is wrong with them."""

from collections.abc import Sequence
from dataclasses import dataclass

from reingest.findings import Finding
from reingest.findings import results as fault
from reingest.results.artifacts import Artifacts, Kind, named, needs_download
from reingest.results.benchmarks import Row, read_benchmarks
from reingest.results.evals import Eval, read_evals
from reingest.results.faults import Faults
from reingest.results.videos import Videos, read_videos
from reingest.text import count


@dataclass(frozen=True)
class Counts:
    """Distinct points as upstream's validator counts them, so that the two can be compared."""

    fixed: int
    agentic: int
    evals: int

    def __str__(self) -> str:
        fixed, agentic = (
            count(self.fixed, "fixed-length point"),
            count(self.agentic, "agentic point"),
        )
        return f"{fixed}, {agentic}, {count(self.evals, 'eval')}"


@dataclass(frozen=True)
class Results:
    rows: tuple[Row, ...]
    """The benchmark rows that the app would store, each once."""
    evals: tuple[Eval, ...]
    counts: Counts
    findings: tuple[Finding, ...]
    videos: Videos
    ambiguous_rows: frozenset[Row]
    untraced_rows: frozenset[Row]

    @property
    def contents(self) -> str:
        bundles = len(self.videos.bundles)
        return f"{self.counts}, {count(bundles, 'video bundle')}" if bundles else str(self.counts)


def inspect(artifacts: Artifacts, uploads: Sequence[str] = ()) -> Results:
    """Find the rows that the app would store, and the faults.

    `artifacts` may leave out fixed-length jobs' own uploads. `uploads` names every artifact of
    the run, oldest first. It is empty where that order is not known, as in a folder.
    """
    faults = Faults()
    benchmarks = read_benchmarks(artifacts, uploads, faults)
    evals = read_evals(artifacts, faults)
    for name in named(artifacts, Kind.METADATA):
        faults.documents(name, artifacts[name], fault.METADATA_UNREADABLE)
    if benchmarks.fixed and not artifacts.get("run-stats"):
        faults.add(fault.RUN_STATS_MISSING, "there is no run-stats artifact with a JSON file")
    videos = read_videos(artifacts)
    if (
        not (benchmarks.rows or evals.rows or videos.bundles)
        and fault.ARTIFACT_UNREADABLE not in faults
    ):
        read, listed = sum(map(needs_download, artifacts)), len(uploads or artifacts)
        faults.add(fault.NO_RESULTS, f"read {read:,} of {count(listed, 'artifact')}")
    counts = Counts(benchmarks.fixed, benchmarks.agentic, evals.sound)
    return Results(
        benchmarks.rows,
        evals.rows,
        counts,
        faults.findings(),
        videos,
        benchmarks.ambiguous_rows,
        benchmarks.untraced_rows,
    )
