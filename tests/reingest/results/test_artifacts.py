import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reingest import limits
from reingest.errors import Unreadable
from reingest.results.artifacts import has_results, needs_download, read_folder, read_zip


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def test_downloads_results_and_never_traces_logs_or_telemetry():
    small = ["results_bmk", "bmk_a", "bmk_agentic_a", "eval_a", "eval_results_all", "run-stats"]
    large = ["agentic_a", "server_logs_a", "eval_server_logs_a", "eval_gpu_metrics_a", "novel"]
    assert list(filter(needs_download, small + large)) == small


def test_reuse_needs_an_aggregate_or_an_agentic_point():
    assert all(has_results([name]) for name in ("results_bmk", "eval_results_all", "bmk_agentic_a"))
    assert not has_results(["bmk_a", "agentic_a", "eval_a", "changelog-metadata"])


def test_reads_only_an_evals_settings_and_top_level_results():
    needed = {"meta_env.json": b"1", "results_1.json": b"2"}
    others = dict.fromkeys(["samples.jsonl", "preds.json", "results/results.json"], b"3")
    assert read_zip("eval_a", zipped(needed | others)) == needed


def test_passes_over_the_files_that_macos_adds():
    assert read_zip("bmk_a", zipped({"a.json": b"1", "__MACOSX/._a.json": b"\0"})) == {
        "a.json": b"1"
    }


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("ZIP_BYTES", 100, "artifact bmk_a is larger"),
        ("ZIP_ENTRIES", 19, "limit of 19 entries"),
        ("ZIP_ENTRIES", 1, "limit of 1 entries"),
        ("JSON_BYTES", 999, "0.json is larger"),
        ("ZIP_STREAMED_BYTES", 19_999, "unpacked, bmk_a is larger"),
        ("ZIP_UNPACKED_BYTES", 19_999, "unpacked, bmk_a is larger"),
    ],
)
def test_refuses_a_zip_past_a_limit(monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(Unreadable, match=cause):
        read_zip("bmk_a", zipped({f"{n}.json": b" " * 1000 for n in range(20)}))


def test_refuses_a_method_whose_output_cannot_be_bounded():
    with pytest.raises(Unreadable, match="compressed in a way"):
        read_zip("bmk_a", zipped({"a.json": b"1"}, zipfile.ZIP_BZIP2))


@given(st.data())
def test_a_damaged_zip_never_gives_other_content(data):
    archive = bytearray(zipped({"a.json": b"[1, 2, 3]"}))
    archive[data.draw(st.integers(0, len(archive) - 1))] = data.draw(st.integers(0, 255))
    try:
        files = read_zip("bmk_a", bytes(archive))
    except Unreadable:
        files = {}
    assert files in ({}, {"a.json": b"[1, 2, 3]"})


def test_a_folder_gives_large_artifacts_by_name_alone(tmp_path):
    for name in ("agentic_a", "bmk_agentic_a"):
        (tmp_path / name / "deep").mkdir(parents=True)
        (tmp_path / name / "deep" / "a.json").write_bytes(b"1")
    assert read_folder(tmp_path) == {"agentic_a": {}, "bmk_agentic_a": {"deep/a.json": b"1"}}
