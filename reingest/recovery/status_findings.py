"""The status of a merge's publication, in the words of a plan."""

from reingest.curves.corrections import OVERRIDES
from reingest.curves.guard import newer_results_of
from reingest.findings import Ending, Finding, Outcome
from reingest.findings.curves import SUPERSEDED
from reingest.findings.ingest import ROWS_INCOMPLETE, RUN_CORRECTED
from reingest.findings.merges import ALREADY_PUBLISHED, NOTHING_OWED, ROWS_UNKNOWN, WRONG_SOURCE
from reingest.findings.sources import SOURCE_PURGED
from reingest.publications.verification import runs_that_replaced, where_rows_are
from reingest.recovery.context import PlanningContext
from reingest.upstream.causes import Cause


def ending_of(context: PlanningContext) -> Ending:
    """Says why a merge that is not lost gets no repair."""
    index, status = context.index, context.status
    source, check = status.source_run, status.run_comparison
    assert source is not None
    if status.state == "purged":
        message = f"The app has purged run {source} on purpose."
        remedy = f"If it should be shown, take it off the list in {OVERRIDES}."
        line = index.records.corrections.purge(source) or ""
        return Ending(Outcome.STOPPED, (SOURCE_PURGED(message, [line], remedy=remedy),))
    if check is None and (videos := status.videos) and status.state == "published":
        return Ending(Outcome.ALREADY_PUBLISHED, (ALREADY_PUBLISHED(f"{videos}."),))
    if status.videos and status.videos.fault:
        return Ending(Outcome.UNVERIFIED, status.videos.findings)
    if check is None:
        message = f"The app ingested run {source}, but {status.reason}."
        return Ending(Outcome.UNVERIFIED, (ROWS_UNKNOWN(message),))

    replaced_by = runs_that_replaced(check.stored)
    rows = f"{check.comparison} {where_rows_are(replaced_by)}"
    if check.coverage and check.coverage.missing and check.stored.points:
        rows += f", which are {check.coverage}"
    corrections = []
    if status.correction_file:
        message = (
            f"Maintainers have corrected run {source} in {status.correction_file}. These differ:"
        )
        corrections.append(RUN_CORRECTED(message, check.comparison.missing))
    trace = context.trace
    if (
        trace.diagnosis.swept_itself
        and trace.merge is context.publication.merge
        and not status.is_manual
    ):
        message = f"No ingest is due: the merge ran a sweep of its own, and {rows}."
        return Ending(Outcome.NOTHING_OWED, (NOTHING_OWED(message), *corrections))
    who = "Someone has" if status.is_manual else trace.name
    published = ALREADY_PUBLISHED(f"{who} published run {source}: {rows}.")
    return Ending(Outcome.ALREADY_PUBLISHED, (published, *corrections))


def findings_on_loss(context: PlanningContext) -> list[Finding]:
    """Returns what a person should know about a loss before any repair is chosen."""
    status, findings = context.status, []
    if newer := context.index.find_superseding(context.publication, status):
        evidence = (newer_results_of(curve, rival.name) for curve, rival in newer.items())
        findings.append(SUPERSEDED(evidence=sorted(evidence)))
    if status.cause is Cause.WRONG_SOURCE:
        runs = " and ".join(map(str, sorted(status.wrongly_ingested)))
        name = context.trace.merge.name
        findings.append(
            WRONG_SOURCE(f"{name} has already published the results of another run, {runs}.")
        )
    if status.run_comparison and status.cause is Cause.ROWS_MISSING:
        found = status.run_comparison.comparison
        message = f"The app ingested run {status.source_run}, but not all of it: it has {found}."
        findings.append(ROWS_INCOMPLETE(message, found.missing))
    return findings
