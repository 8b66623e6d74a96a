"""The display rule, on plain data. The expected values are those of the real app."""

from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from reingest.curves.shown import Dot, Layer, Rank, layers_of, predict_ingest, shown_layers
from reingest.dashboard.client import PublishedPoint
from tests.reingest.dashboard.published import NAMES, published
from tests.sweeps import agentic_row, multinode_row, rows

OFFLOAD = {"kv_offloading": "dram"}


def create_layer(run_id, *raw_rows, day=None, append_only=True, **fields):
    dots = tuple(Dot.from_row(row, NAMES) for row in rows(*raw_rows))
    return Layer(run_id, Rank(date(2026, 5, day or run_id)), dots, append_only, **fields)


def create_row(conc, image="a", fingerprint="f", **fields):
    return agentic_row(conc, image=image, recipe_fingerprint=fingerprint, **fields)


def count_points(layers):
    return {layer.run: len(layer.dots) for layer in layers}


@pytest.mark.parametrize(
    ("rows_by_run", "expected_counts"),
    [
        pytest.param(
            [[create_row(1)], [create_row(2)], [create_row(3)]], {1: 1, 2: 1, 3: 1}, id="chain"
        ),
        pytest.param(
            [[create_row(1)], [create_row(2, "b", **OFFLOAD)], [create_row(3, "c")]],
            {2: 1, 3: 1},
            id="conflict with a run that is not adjacent",
        ),
        pytest.param(
            [[create_row(1, "b", **OFFLOAD)], [create_row(2)], [create_row(3, "c")]],
            {3: 1},
            id="a conflict drops all lower runs",
        ),
        pytest.param(
            [[create_row(1)], [create_row(2, "b", spec_decoding="mtp")]],
            {2: 1},
            id="the speculative method is not a line",
        ),
        pytest.param(
            [[create_row(1)], [multinode_row(2, image="b", scenario_type="agentic-coding")]],
            {1: 1, 2: 1},
            id="disaggregation is a line",
        ),
        pytest.param(
            [[create_row(1), create_row(2, "b")], [create_row(3, "c")]],
            {1: 2, 2: 1},
            id="lower line with two images",
        ),
        pytest.param(
            [[create_row(1)], [create_row(2, "b"), create_row(3, "c")]],
            {1: 1, 2: 2},
            id="upper line with two images",
        ),
        pytest.param(
            [[create_row(1), create_row(2, "", **OFFLOAD)], [create_row(3)]],
            {2: 1},
            id="lower row without an image",
        ),
        pytest.param(
            [[create_row(1)], [create_row(2, "", **OFFLOAD)]],
            {2: 1},
            id="upper row without an image",
        ),
        pytest.param([[create_row(1)], [create_row(1)]], {2: 1}, id="equal fingerprints"),
        pytest.param(
            [[create_row(1, fingerprint="")], [create_row(1)]],
            {1: 1, 2: 1},
            id="lower row without a fingerprint",
        ),
        pytest.param(
            [[create_row(1)], [create_row(1, fingerprint="")]],
            {1: 1, 2: 1},
            id="upper row without a fingerprint",
        ),
    ],
)
def test_append_chain(rows_by_run, expected_counts):
    layers = [create_layer(run_id, *raw_rows) for run_id, raw_rows in enumerate(rows_by_run, 1)]
    assert count_points(shown_layers(layers)) == expected_counts


def test_chain_ends_at_first_replacement():
    layers = [create_layer(n, create_row(n), append_only=n != 2) for n in (1, 2, 3)]
    assert count_points(shown_layers(layers)) == {2: 1, 3: 1}


def test_aggregated_multinode_row_is_not_disaggregated_by_its_framework():
    [row] = rows(multinode_row(decoders=0, framework="sglang-disagg", disagg=True))
    dot = Dot.from_row(row, NAMES)
    assert (dot.disagg, dot.spot.curve.disagg) == (False, False)


@pytest.mark.parametrize(
    ("attempt", "concs", "expected_counts"),
    [
        pytest.param(1, [2], {3: 1}, id="a repeated ingest keeps the date"),
        pytest.param(1, [5], {2: 2}, id="an added row has the new date"),
        pytest.param(2, [5], {2: 1}, id="a higher attempt replaces the rows"),
        pytest.param(2, [], {3: 1}, id="a higher attempt without rows"),
    ],
)
def test_ingest_of_stored_run(attempt, concs, expected_counts):
    stored = [create_layer(n, create_row(n), append_only=False, attempt=1) for n in (2, 3)]
    ingested = create_layer(2, *map(create_row, concs), day=9, append_only=False, attempt=attempt)
    assert count_points(predict_ingest(stored, ingested)[1]) == expected_counts


def test_repeated_ingest_keeps_its_order_among_equal_ranks():
    stored = [create_layer(n, create_row(4), day=1, attempt=1, database_id=n) for n in (1, 2)]
    ingested = replace(stored[0], database_id=float("inf"))
    assert count_points(predict_ingest(stored, ingested)[1]) == {2: 1}


def test_top_run_of_fixed_length_curve_has_start_time_of_curve():
    started_at = datetime(2026, 5, 1, 12, tzinfo=UTC)
    points = [
        PublishedPoint(**published(n, run=n, id=n, curve_run_started_at=started_at)) for n in (1, 2)
    ]
    assert [layer.rank.started for layer in layers_of(points, NAMES)] == [0, started_at.timestamp()]
