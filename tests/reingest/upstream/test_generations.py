"""Runs as upstream's own workflows leave them, where the sandbox's differ."""

import pytest

from reingest.github.models import Job
from reingest.upstream.causes import Cause
from reingest.upstream.generations import PUSH_SWEEP

REUSED = '{\n  "reuse-enabled": "true",\n  "reuse-source-run-id": "123",\n}'


def diagnose(conclusions, **logs):
    jobs = [
        Job(id=number, name=name, status="completed", conclusion=conclusion)
        for number, (name, conclusion) in enumerate(conclusions.items())
    ]
    return PUSH_SWEEP.diagnose_run(jobs, lambda job: logs.get(job.name.split("-")[0], ""), bool)


def test_a_failed_relay_of_the_artifacts_is_the_job_to_look_at():
    found = diagnose(
        {
            "setup": "success",
            "single-node 1k1k /": "skipped",
            "reuse-ingest-artifacts": "failure",
            "upload-changelog-metadata": "success",
            "trigger-ingest": "skipped",
        },
        setup=REUSED,
        reuse="##[error]A result is there twice.",
    )
    assert (found.cause, found.source_run) == (Cause.DISPATCH_FAILED, 123)
    assert (found.job.name, found.error) == ("reuse-ingest-artifacts", "A result is there twice.")


@pytest.mark.parametrize("conclusions", [{}, {"setup": "skipped", "trigger-ingest": "skipped"}])
def test_a_run_that_did_nothing_broke_off_early(conclusions):
    assert diagnose(conclusions).cause is Cause.MERGE_RUN_BROKE_OFF
