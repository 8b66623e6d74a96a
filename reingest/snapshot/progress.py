"""How far a snapshot's run has got."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel

from reingest.errors import Failure, TryLater
from reingest.github.models import Run
from reingest.services import Services
from reingest.text import count
from reingest.upstream.jobs import gpu_jobs

SECONDS_BETWEEN_LOOKS = 30


class Progress(BaseModel):
    total: int
    ended: int
    failed: int

    def __str__(self) -> str:
        failed = f", {self.failed:,} failed" if self.failed else ""
        return f"{self.ended:,} of {count(self.total, 'job')} ended{failed}"


def progress_of(services: Services, run: Run, planned: int) -> Progress:
    jobs = gpu_jobs(services.github.actions.jobs(run))
    ended = [job for job in jobs if job.conclusion]
    failed = sum(job.conclusion != "success" for job in ended)
    return Progress(total=max(planned, len(jobs)), ended=len(ended), failed=failed)


def follow(services: Services, run_id: int, planned: int) -> Iterator[Progress]:
    """Yields the progress until the run has ended. That takes hours, so it waits out an outage."""
    while True:
        with suppress(TryLater):
            run = services.github.actions.run(run_id)
            if run is None:
                raise Failure(f"run {run_id} has been deleted")
            yield progress_of(services, run, planned)
            if run.completed:
                return
        services.pace.pause(SECONDS_BETWEEN_LOOKS)
