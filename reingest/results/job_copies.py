"""Which fixed-length jobs' own uploads have to be read, when `results_bmk` repeats their rows.

Each costs a request. docs/results.md says why the others cannot change a verdict.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from reingest.results.artifacts import Artifacts, Kind, kind_of, named
from reingest.results.benchmarks import Row, every_row


def job_uploads_to_read(
    held: Artifacts, uploads: Sequence[str], batch_size: int
) -> Iterator[list[str]]:
    """Yield batches of names, each of which the caller adds to `held` before it asks for more.

    `uploads` names every artifact of the run, oldest first. `held` starts with the aggregate.
    """
    jobs = [name for name in reversed(uploads) if kind_of(name) is Kind.FIXED_JOB]
    if not jobs:
        return
    aggregate = {name: held[name] for name in named(uploads, Kind.AGGREGATE)}
    rows = [row for row in every_row(aggregate) if not row.identity.agentic]
    is_later = any(uploads.index(name) > uploads.index(jobs[0]) for name in aggregate)
    copies = Counter(row for row in rows if not row.failed)
    retried = {row for row, number in copies.items() if number > 1}
    # A multi-node job has several points, and its retry may have replaced only some.
    if (
        not is_later
        or _fewest_jobs(rows) != len(jobs)
        or any(r.identity.multinode for r in retried)
    ):
        yield jobs
        return
    # The app keeps the later upload, so the first copy found from the end is the one that counts.
    while retried and jobs:
        batch, jobs = jobs[:batch_size], jobs[batch_size:]
        yield batch
        retried -= {
            row for row in every_row({name: held[name] for name in batch}) if not row.failed
        }


def _fewest_jobs(rows: list[Row]) -> int:
    """Count the jobs that it takes to write these rows. One multi-node job may write many."""
    multinode = [row for row in rows if row.identity.multinode]
    setups = {(r.identity._replace(conc=0), r.disagg, r.fingerprint, r.variant) for r in multinode}
    return len(rows) - len(multinode) + len(setups)
