from hypothesis import given
from hypothesis import strategies as st

from reingest.drift.lines import Replayed, replay

texts = st.lists(st.sampled_from(["a", "b", "c", "", "-- d\r"]), max_size=8).map(tuple)


@given(texts, texts, texts)
def test_one_sided_changes_replay_exactly(old, new, head):
    assert replay(old, new, old, head, strict=True) == Replayed(new, contested=False)
    assert replay(old, old, new, head, strict=True) == Replayed(new, contested=False)


@given(texts, texts, texts, texts, st.booleans())
def test_a_line_of_neither_side_is_never_explained(old, source, new, head, strict):
    assert "own" not in replay(old, source, new, (*head, "own"), strict=strict).lines
