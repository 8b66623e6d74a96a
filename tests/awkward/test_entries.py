"""An entry that a person got wrong stops a recovery before anything is written."""

import pytest

from reingest.sandbox.stories.losses import lose_swept
from tests.recoveries import after_founding, ids


@pytest.mark.parametrize(
    ("slip", "finding"), [("Note: ", "entry-invalid"), ("2026-05-01 #", "scope-ambiguous")]
)
def test_a_description_that_lacks_its_quotes_stops_the_recovery(desk_for, slip, finding):
    def events(world):
        pr = world.open_pr(title="Tune it")
        source = world.sweep(pr)
        world.pin(pr, source)
        world.push(pr, lambda edit: edit.replace_in_changelog("Tune it", f"{slip}Tune it"))
        world.settle()
        lose_swept(world, "L1", pr, source)

    desk = desk_for(after_founding(events))
    report = desk.recover()
    assert (report.outcome, desk.counted("writes")) == ("stopped", 0)
    assert finding in ids(report)
