"""Proof of an ingest: the right app run succeeded, and the dashboard has all its results."""

from pydantic import BaseModel

from reingest.curves.reading import DashboardUnreadable, Reading, read_dashboard
from reingest.curves.stored import StoredRun, read_stored
from reingest.findings import Finding, Outcome
from reingest.findings.ingest import APP_RUN_FAILED, ROWS_MISSING
from reingest.ingest.app_runs import AppStatus
from reingest.publications.comparison import Expected, RunComparison, compare_with_artifacts
from reingest.publications.evaluation import evaluate_publication
from reingest.publications.facts import PublicationFacts, PublicationStatus, SourceFacts
from reingest.publications.run_comparison import list_readings
from reingest.services import Services
from reingest.text import count


class Proof(BaseModel):
    app_run: int
    app_run_url: str
    app_succeeded: bool
    category: str
    expected: int
    found: int = 0
    evidence: str = ""
    missing: tuple[str, ...] = ()
    replaced_by: tuple[int, ...] = ()  # the runs that are shown in place of stored rows

    @property
    def holds(self) -> bool:
        return self.app_succeeded and self.found >= self.expected > 0 and not self.missing

    def outcome(self, if_proven: Outcome) -> Outcome:
        if self.holds:
            return if_proven
        return Outcome.UNVERIFIED if self.app_succeeded else Outcome.FAILED

    @property
    def summary(self) -> str:
        if not self.app_succeeded:
            return self.evidence
        return f"{self.found:,} of {self.expected:,} {self.category} rows {self.evidence}"

    @property
    def findings(self) -> list[Finding]:
        if self.holds:
            return []
        if not self.app_succeeded:
            return [APP_RUN_FAILED(f"{self.evidence}.", [self.app_run_url])]
        only = "only " if self.found < self.expected else ""
        message = f"The app's run succeeded, but {only}{self.summary}."
        return [ROWS_MISSING(message, [self.app_run_url, *self.missing])]


def prove_ingest(services: Services, status: AppStatus, expected: Expected) -> Proof:
    """Holds the dashboard to the artifacts. `status` holds the app's finished run."""
    run = status.run
    assert run is not None
    proof = Proof(
        app_run=run.id,
        app_run_url=run.html_url,
        app_succeeded=status.succeeded,
        category="benchmark" if expected.rows else "eval",
        expected=len(expected.rows or expected.results.evals),
    )
    if not status.succeeded:
        return proof.model_copy(update={"evidence": str(status.failure)})
    for reading in list_readings(services, read_dashboard(services), run):
        if (proof := _read_proof(reading, proof, expected)).holds:
            return proof
    # The app's own report can explain a shortfall. It proves nothing.
    counts = status.callback.counts if status.callback else {}
    reported = [
        f"the app reported {tally}" + f" for {category} rows" * (category != proof.category)
        for category, tally in counts.items()
        if category == proof.category or tally.skipped or tally.unmapped or tally.failed
    ]
    return proof.model_copy(update={"missing": (*proof.missing, *reported)})


def evaluate_ingest(reading: Reading, expected: Expected) -> PublicationStatus:
    """Return the status of a source whose artifacts were validated, and that the app was given."""
    models = {row.identity.model for row in expected.rows}
    stored = read_stored(reading, expected.source_run, models)
    compared = RunComparison(stored, compare_with_artifacts(stored, expected, reading.names))
    source = SourceFacts(expected.source_run, compared, was_ingested=True)
    return evaluate_publication(PublicationFacts(sources=(source,)))


def runs_that_replaced(stored: StoredRun) -> tuple[int, ...]:
    """Returns the later runs that are on show on curves where nothing of this run is."""
    tops = (
        max(points, key=lambda point: (point.date, point.id or 0))
        for points in stored.displayed.values()
        if points and all(point.run_id != stored.id for point in points)
    )
    later = (top for top in tops if top.curve_rank >= stored.points[0].curve_rank)
    return tuple(sorted({top.run_id for top in later if top.run_id}))


def where_rows_are(replaced_by: tuple[int, ...]) -> str:
    """Ends a sentence that begins with a count of stored rows."""
    if not replaced_by:
        return "are on the dashboard"
    runs = " and ".join(f"run {run}" for run in replaced_by)
    return f"are stored, but the dashboard shows {runs} in place of some or all of them"


def _read_proof(reading: Reading, proof: Proof, expected: Expected) -> Proof:
    try:
        status = evaluate_ingest(reading, expected)
    except DashboardUnreadable as fault:
        return proof.model_copy(update={"evidence": "could be seen", "missing": (str(fault),)})
    assert status.run_comparison is not None
    stored, found = status.run_comparison.stored, status.run_comparison.comparison
    replaced_by = runs_that_replaced(stored)
    evidence = where_rows_are(replaced_by)
    if (others := len(found.gaps) - (found.expected - found.found)) > 0:
        evidence += f", without {count(others, 'eval or trace', 'evals or traces')}"
    seen = {"found": found.found, "missing": found.missing, "replaced_by": replaced_by}
    return proof.model_copy(update=seen | {"evidence": evidence})
