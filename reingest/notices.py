"""When the people on call hear of a run. Every flow follows these two rules."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from reingest.errors import Failure
from reingest.findings import Finding
from reingest.findings.approval import APPROVAL_NEEDED, DECLINED
from reingest.host import Notice
from reingest.services import Services


def is_known_to_operator(stops: Iterable[Finding]) -> bool:
    """Whether the run ended on the operator's own answer, which needs no notice."""
    return any(stop.id in (DECLINED.id, APPROVAL_NEEDED.id) for stop in stops)


def notify_of_failure(services: Services, work: str, error: Exception, run_url: str = "") -> None:
    """Sends a notice that `work` failed. The same work failing again is told once a day."""
    cause = str(error) if isinstance(error, Failure) else f"A bug: {type(error).__name__}"
    key = f"failed {work} {services.pace.now().date()}"
    services.host.notify(Notice(key, f"{work} failed", (cause,), (("The run", run_url),)))


@contextmanager
def notifying_of_failure(services: Services, work: str, run_url: str = "") -> Iterator[None]:
    """Sends that notice if the block raises, and lets the error through."""
    try:
        yield
    except Exception as error:
        notify_of_failure(services, work, error, run_url)
        raise
