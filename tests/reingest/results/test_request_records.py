import io
import json
import tracemalloc

import pytest

from reingest import limits
from reingest.errors import Unreadable
from reingest.results import request_records
from reingest.results.artifacts import read_folder
from reingest.results.inspection import inspect
from reingest.results.request_records import read_without_columns
from tests.sweeps import as_json, fixed_row, sweep


def with_records(conc, columns):
    return fixed_row(conc, request_records={"counts": {"failed": 0}, "columns": columns})


def read(data):
    return read_without_columns(io.BytesIO(data), "it")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("chunk_bytes", [1, 7, 50, 100_000])
def test_only_the_columns_go_wherever_a_chunk_ends(monkeypatch, chunk_bytes, indent):
    monkeypatch.setattr(request_records, "CHUNK_BYTES", chunk_bytes)
    others = [{"note": '"columns": {"a": [1]}'}, {"columns": {"a": {"b": [1]}}}, {"columns": [1]}]
    rows = [with_records(conc, {"ttft_ms": [1.5, None], "outcome": [0, 3]}) for conc in (1, 2)]
    kept = json.loads(read(json.dumps(others + rows, indent=indent).encode()))
    assert kept == [*others, with_records(1, {}), with_records(2, {})]


@pytest.mark.parametrize("column", [b"[1, NaN]", b"[1,, 2]", b"[1, 2"])
def test_a_column_that_the_app_cannot_parse_still_stops(column):
    data = as_json([with_records(1, {"ttft_ms": "here"})]).replace(b'"here"', column)
    results = inspect(sweep(fixed_row(1)) | {"results_bmk": {"agg_bmk.json": read(data)}})
    assert [finding.id for finding in results.findings] == ["artifact-unreadable"]


def test_columns_that_never_end_are_held_to_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "JSON_BYTES", 100_000)
    with pytest.raises(Unreadable, match="larger than the limit"):
        read(b'{"columns": {"a": [' + b"1," * 100_000)


def test_a_sweep_with_more_values_than_one_file_may_hold_is_read_in_little_memory(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "JSON_VALUES", 10_000)
    rows = [with_records(conc, {"e2el_ms": [1234.567] * 4000}) for conc in range(1, 65)]
    (tmp_path / "results_bmk").mkdir()
    (tmp_path / "results_bmk" / "agg_bmk.json").write_text(json.dumps(rows))
    tracemalloc.start()
    try:
        results = inspect(read_folder(tmp_path))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [row.raw for row in results.rows] == [fixed_row(conc) for conc in range(1, 65)]
    assert peak < (tmp_path / "results_bmk" / "agg_bmk.json").stat().st_size / 2
