import pytest

from reingest.results.coverage import measure_coverage
from tests.sweeps import agentic_row, config, fixed_row, item, multinode_row, points, rows

PREFILL = {"num-worker": 1, "tp": 4}
DRAM = {"kv-offloading": "dram", "kv-offload-backend": {"name": "hicache"}}
TWINS = points(a=config(item(4)), b=config(item(4), image="other:2"))


def test_lists_missing_points_and_rows_outside_the_plan():
    coverage = measure_coverage(
        points(a=config(item(4, 8))), rows(fixed_row(4), fixed_row(8, ep=8))
    )
    assert str(coverage) == "1 of 2 points"
    assert [(finding.id, *finding.evidence) for finding in coverage.findings] == [
        ("points-missing", "a 8k/1k tp8 conc 8"),
        ("rows-outside-scope", "dsr1 fp8 b200 sglang 8k/1k tp8-ep8 conc 8"),
    ]


@pytest.mark.parametrize(
    ("written", "row"),
    [
        (
            config(item(4, **{"dp-attn": True})),
            fixed_row("4", dp_attention="True", spec_decoding=""),
        ),
        (config(item(4), image="nvcr.io#lab/a:1"), fixed_row(image="nvcr.io/lab/a:1")),
        (
            config({"prefill": PREFILL, "decode": {"num-worker": 2, "tp": 8}, "conc-list": [4]}),
            multinode_row(),
        ),
        (
            config({"prefill": PREFILL, "decode": {"num-worker": 0, "tp": 4}, "conc-list": [4]}),
            multinode_row(decoders=0),
        ),
        (config({"worker": {"tp": 4}, "conc-list": [4]}), multinode_row(decoders=0)),
        (
            config(agentic=[item(4, **DRAM)]),
            agentic_row(kv_offloading="dram", kv_offload_backend="hicache"),
        ),
        (config(agentic=[item(4, offloading="cpu")]), agentic_row(offloading="cpu")),
    ],
)
def test_joins_each_shape_of_row(written, row):
    coverage = measure_coverage(points(a=written), rows(row))
    assert (coverage.covered, coverage.findings) == (1, ())


def test_a_failed_row_covers_nothing():
    failed = rows(agentic_row(num_requests_successful=0))
    assert measure_coverage(points(a=config(agentic=[item(4)])), failed).covered == 0


def test_a_row_on_another_image_covers_its_point_with_a_warning():
    coverage = measure_coverage(points(a=config(item(4))), rows(fixed_row(image="old:0")))
    assert (coverage.covered, [f.id for f in coverage.findings]) == (1, ["image-mismatch"])


def test_recipes_that_look_alike_need_a_row_each():
    one = rows(fixed_row(image="other:2", recipe_fingerprint="b"))
    (gap,) = measure_coverage(TWINS, one + one).missing
    assert (gap.point.key, gap.label) == (
        "a",
        "a and b 8k/1k tp8 conc 4 (1 of 2 recipes has a row)",
    )
    assert measure_coverage(TWINS, one + rows(fixed_row(recipe_fingerprint="a"))).covered == 2


def test_one_row_covers_a_point_that_is_planned_twice():
    assert str(measure_coverage(points(a=config(item(4, 4))), rows(fixed_row()))) == "2 of 2 points"
