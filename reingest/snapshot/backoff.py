"""How long the follow-up leaves a snapshot alone after its dispatches started no ingest.

No pull request can hold a marker of them, so they are counted in the cache. Losing the count
costs one more try.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from reingest.findings import Halt
from reingest.findings.ingest import APP_RUN_MISSING
from reingest.github.models import Run
from reingest.ingest.dispatch import app_run_missing
from reingest.services import Services

FIRST_PAUSE = timedelta(hours=1)
GROWTH = 4


@contextmanager
def backing_off(services: Services, run: Run) -> Iterator[None]:
    """Counts a block whose dispatches vanish. Until the pause is over, it stops as that did."""
    key = f"vanished dispatches {run.html_url} {run.run_attempt}"
    tries, last = json.loads(services.cache.get(key) or b"[0, 0]")
    pause = FIRST_PAUSE.total_seconds() * GROWTH ** (tries - 1)
    if tries and services.pace.now().timestamp() < last + pause:
        raise app_run_missing(services)
    try:
        yield
    except Halt as halt:
        if any(finding.id == APP_RUN_MISSING.id for finding in halt.findings):
            tried = [tries + 1, services.pace.now().timestamp()]
            services.cache.put(key, json.dumps(tried).encode())
        raise
