import pytest

from reingest.drift.variants import fits, select
from reingest.errors import Unreadable
from reingest.upstream.changelog_entry import FIXED
from reingest.upstream.matrix.jobs import Point

BUNDLE = {
    "schema": 2,
    "base": {"a": {"x": 1, "y": 1}},
    "override_one": {"a": {"x": None}},
    "zip_override_two": {"a": {"x": [[1, 2]], "y": [2, 3]}},
}
ONE, SLICES = {"y": 1}, [{"x": [1, 2], "y": 2}, {"x": [1, 2], "y": 3}]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("base", [{"x": 1, "y": 1}]),
        ("override_one", [ONE]),
        ("zip_override_two[1]", SLICES[1:]),
        ("zip_override_two[2]", []),
        ("zip_override_two", SLICES),
        ("*_one", [ONE]),
        ("", [ONE, *SLICES]),
    ],
)
def test_selectors(selector, expected):
    assert select(BUNDLE, selector, {}) == [{"schema": 2, "a": a} for a in expected]


def test_a_plain_file_takes_no_selector():
    with pytest.raises(Unreadable, match="no base"):
        select({"a": 1}, "override_one", {})


@pytest.mark.parametrize(
    ("framework", "args", "fields"),
    [
        ("sglang", {"tensor-parallel-size": 2}, {"tp": 2}),
        ("sglang", {"ep-size": 2}, {"ep": 2}),
        ("sglang", {"speculative-algorithm": "EAGLE"}, {"spec-decoding": "mtp"}),
        ("trt", {"enable_attention_dp": True}, {"dp-attn": True}),
        ("vllm", {"data-parallel-size": 2}, {"tp": 2, "dp-attn": True}),
        ("vllm", {"decode-context-parallel-size": 2}, {"dcp-size": 2}),
        ("atom", {"enable-expert-parallel": True}, {"ep": 8}),
    ],
)
def test_a_variant_fits_the_point_with_its_topology(framework, args, fields):
    plain = dict.fromkeys(("tp", "ep", "pp", "pcp-size", "dcp-size"), 1)
    plain |= {"framework": framework, "dp-attn": False, "spec-decoding": "none"}
    variant = {"roles": {"agg": {"args": args}}}
    assert fits(variant, Point("key", FIXED, plain | fields, 4))
    assert not fits(variant, Point("key", FIXED, plain, 4))
