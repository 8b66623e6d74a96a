from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.snapshot_label import Label

CONFIGS = MasterConfigs({f"key-{number}": {} for number in range(300)})
NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)


@given(st.sets(st.sampled_from(sorted(CONFIGS.keys()))), st.booleans())
def test_a_short_name_gives_back_the_keys_and_the_mode(keys, smoke):
    label = Label.of(NOON, "ab" * 20, CONFIGS, keys, smoke=smoke)
    read = Label.in_title(f"e2e Test - {label}")
    assert (read, set(read.keys(CONFIGS)), read.smoke) == (label, keys, smoke)
    assert len(str(label)) < 140


def test_the_form_of_names_that_are_already_on_github():
    title = "e2e Test - Overview snapshot 2026-12-05 12:00:00 UTC (0123456789ab/5)"
    label = Label.in_title(title)
    assert label == Label(NOON, "0123456789ab", 5, smoke=False)
    assert label.keys(MasterConfigs({"c": {}, "b": {}, "a": {}})) == ["a", "c"]


@pytest.mark.parametrize(
    "title",
    [
        "e2e Test - External PR #12 @ 0123456789ab",
        "e2e Test - Overview snapshot",
        "e2e Test - Overview snapshot 2026-13-45 12:00:00 UTC (0123456789ab/5)",
        "e2e Test - Overview snapshot 2026-12-05 12:00:00 UTC (0123456789ab/5) again",
    ],
)
def test_other_names_are_no_snapshot(title):
    assert Label.in_title(title) is None
