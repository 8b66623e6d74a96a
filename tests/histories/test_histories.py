"""In random histories, the scan, the plan and the repairs agree with an independent oracle.

HISTORIES says how many to play, and HISTORIES_SEED with which seed to begin.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.histories.checks import examine

FIRST = int(os.environ.get("HISTORIES_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("HISTORIES", "8")))
# A retired config, a re-run with missing traces, a recovery without trailers, a pending snapshot,
# an uncertain purge, a partial recovery of a pending run, an attempt that nothing selected,
# an incomplete ingest by hand, and one missing eval of a run that is not displayed.
RARE = (11, 22, 26, 57, 72, 95, 5000, 5112, 5128)


@pytest.mark.parametrize("seed", sorted({*SEEDS, *(() if "HISTORIES" in os.environ else RARE)}))
def test_reingest_tells_the_truth_about_a_random_history(seed):
    with TemporaryDirectory() as folder:  # not kept, since there may be thousands
        events, complaints = examine(seed, Path(folder))
    if complaints:
        again = f"To play it again: HISTORIES=1 HISTORIES_SEED={seed}"
        pytest.fail("\n".join([f"Seed {seed}. {again}", *events]), pytrace=False)
