"""Locks among all the runs of one Prefect server."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta

import httpx
from prefect import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitCreate
from prefect.concurrency.asyncio import ConcurrencySlotAcquisitionError
from prefect.concurrency.sync import concurrency
from prefect.exceptions import ObjectAlreadyExists

from reingest.pace import Pace

# The shortest that Prefect allows. A holder that was killed keeps its slot for this long.
LEASE_SECONDS = 60
# A server that restarts with its leases in memory never frees their slots.
LONGEST_WAIT = timedelta(hours=3)


@contextmanager
def server_lock(name: str, pace: Pace, say: Callable[[str], None]) -> Iterator[None]:
    """A lock only saves work, so losing it or waiting in vain does not end the run."""
    limit = "reingest-" + "".join(c if c.isalnum() else "-" for c in name)
    # Prefect would let everyone past a limit that does not exist.
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_global_concurrency_limit(GlobalConcurrencyLimitCreate(name=limit, limit=1))
    held = ExitStack()
    for _ in pace.polls(LONGEST_WAIT):
        if _take(limit, held):
            break
        say(f"Waiting for another run to release {name}")
    else:
        say(f"Going on without the lock. If no run holds it, reset the limit {limit}")
    try:
        yield
    finally:
        with suppress(httpx.HTTPError):  # the lease then runs out
            held.close()


def _take(limit: str, held: ExitStack) -> bool:
    slot = concurrency(
        limit,
        max_retries=0,
        strict=True,
        lease_duration=LEASE_SECONDS,
        raise_on_lease_renewal_failure=False,
    )
    try:
        held.enter_context(slot)
    except ConcurrencySlotAcquisitionError:
        return False
    return True
