"""The scheduled scan's tripwire, for a sweep that a recovery started and did not live to see."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reingest.errors import Failure
from reingest.findings import Halt
from reingest.host import Notice
from reingest.ingest.app_runs import is_stuck
from reingest.recovery import tripwire
from reingest.services import Services
from tasks.runtime.task import task


@contextmanager
def tripwire_set(services: Services) -> Iterator[None]:
    """Looks once before a scan. A scan that fails starts no recovery to watch on, so this does."""
    cancel_stray_sweeps(services)
    try:
        yield
    except Exception:
        cancel_stray_sweeps(services, until_they_end=True)
        raise


@task
def cancel_stray_sweeps(services: Services, *, until_they_end: bool = False) -> None:
    """Cancels each sweep that a recovery's push or merge has started, and notifies."""
    with suppress(Failure):  # the scan meets the same failure, and reports it
        for _ in services.pace.polls(tripwire.MERGE_RUN_TAKES):
            runs = tripwire.our_unfinished_runs(services)
            for run in runs:
                try:
                    tripwire.watch(services, run)
                except Halt as alarm:
                    subject, link = "A recovery has started GPU jobs", ("the run", run.html_url)
                    services.host.notify(Notice(f"sweep {run.id}", subject, (str(alarm),), (link,)))
            if not until_they_end or all(is_stuck(services, run) for run in runs):
                return
