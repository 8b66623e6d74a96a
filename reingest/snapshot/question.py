"""What a person is asked before the GPU jobs start, or before results with a waiver go out."""

import hashlib

from reingest.consent import Question
from reingest.snapshot.pages import page
from reingest.snapshot.report import SnapshotReport


def question_of(report: SnapshotReport) -> Question:
    # Without the commit and the time: a yes holds while the jobs are the same.
    facts = (report.config_keys, report.smoke, report.run, report.attempt, report.findings)
    starts = f"It starts {report.size}{', and publishes nothing' if report.smoke else ''}."
    return Question(
        key=hashlib.sha256(repr(facts).encode()).hexdigest()[:20],
        subject=f"The overview {'smoke test' if report.smoke else 'snapshot'}",
        summary=(
            f"It publishes run {report.run} all the same." if report.run else starts,
            f"Keys: {', '.join(report.config_keys)}",
        ),
        findings=report.findings,
        page=page(report),
        links=tuple(report.links.items()),
    )
