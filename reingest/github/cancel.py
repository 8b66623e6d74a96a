"""Cancelling a run, which may end by itself at any moment."""

from contextlib import suppress

from reingest.errors import Failure, TryLater
from reingest.github.repository import Repository
from reingest.http.replies import Refused

# Six minutes, where GitHub gives a job five. Counted, as a rate limit can outlast any deadline.
LOOKS, SECONDS_BETWEEN_LOOKS = 36, 10


def force_cancel(github: Repository, run_id: int) -> bool:
    """Cancels the run, and returns whether it was seen to end.

    The request is sent until GitHub accepts it: a run that is not queued yet gets a 409.
    """
    actions, is_accepted = github.actions, False
    for _ in range(LOOKS):
        with suppress(TryLater):
            is_accepted = is_accepted or _send(github, run_id)
        with suppress(Failure):
            run = actions.run(run_id)
            if run is None or run.completed:
                return True
        github.pace.pause(SECONDS_BETWEEN_LOOKS)
    return False


def _send(github: Repository, run_id: int) -> bool:
    try:
        github.actions.force_cancel(run_id)
    except Refused as refusal:
        if refusal.status != 409:
            raise
        return False
    return True
