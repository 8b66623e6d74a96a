import json
import shutil

from tests.sweeps import agentic_row, fixed_row, sweep


def save(folder, artifacts):
    for name, files in artifacts.items():
        (folder / name).mkdir()
        for file, data in files.items():
            (folder / name / file).write_bytes(data)


def test_reads_folders_and_zips_alike(reingest, tmp_path):
    save(tmp_path, sweep(fixed_row(), agentic_row()))
    shutil.make_archive(tmp_path / "results_bmk", "zip", tmp_path / "results_bmk")
    shutil.rmtree(tmp_path / "results_bmk")
    done = reingest("check", "artifacts", tmp_path)
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "ok: 1 fixed-length point, 1 agentic point, 0 evals",
        "The app would store 2 benchmark rows and 0 evals.",
    ]


def test_a_stop_exits_with_3_and_names_the_file(reingest, tmp_path):
    save(tmp_path, sweep(fixed_row()) | {"results_bmk": {"agg_bmk.json": b'[{"hw": '}})
    done = reingest("check", "artifacts", tmp_path, "--json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, done.stderr, finding["id"]) == (3, "", "artifact-unreadable")
    assert finding["evidence"][0].startswith("results_bmk/agg_bmk.json is not valid JSON")
