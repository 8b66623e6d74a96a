"""Random schedules of faults, meddling, deaths and operators, against the first four promises.

SCHEDULES sets how many there are, and SCHEDULES_SEED which.
"""

import os

from hypothesis import HealthCheck, Phase, given, seed, settings

from tests.promises.schedules import SCHEDULES, play

COUNT = int(os.environ.get("SCHEDULES", "20"))


@seed(int(os.environ.get("SCHEDULES_SEED", "0")))
@settings(
    max_examples=COUNT,
    phases=[Phase.generate],  # shrinking would take hours
    suppress_health_check=list(HealthCheck),
)
@given(SCHEDULES)
def test_the_four_promises_hold_under_any_schedule(schedule):
    play(*schedule)
