import json

import pytest

from reingest.github.models import Job
from reingest.report.success import Tally, clusters_at, success_rates
from tests.sweeps import commit_files


def job(runner, conclusion="success", matrix="single-node 8k1k"):
    name = f"{matrix} / p2.250 | dsr1 fp8 {runner} sgl TP8 c4 | eval"
    return Job(id=1, name=name, status="completed", conclusion=conclusion)


def test_upstream_counts_every_attempt_but_only_on_clusters():
    latest = [
        job("b200", "failure"),
        job("b200-multinode", "cancelled", "multi-node 8k1k"),
        job("cluster:gb200-nv", matrix="canary"),
        job("cluster:b200-nv"),
        job("cluster:b200-nv", "skipped"),
        job("cluster:b200-nvx"),
        job("@everyone|<b>"),
        Job(id=2, name="setup", status="completed", conclusion="success"),
    ]
    earlier = [job("cluster:b200-nv", "failure"), job("cluster:b200-nv", matrix="al-gate")]
    rates = success_rates(latest, [*earlier, *latest], ["b200-nv", "gb200-nv"])
    assert [rate.cells for rate in rates] == [
        ("b200", "2 of 4 (50%)", "1 of 2 (50%)"),
        ("gb200", "1 of 1 (100%)", "1 of 1 (100%)"),
        ("other", "1 of 1 (100%)", "not counted"),
        ("all", "4 of 6 (66%)", "2 of 3 (66%)"),
    ]


def test_without_the_clusters_upstreams_figure_is_unknown():
    assert success_rates([job("b200")], [], None)[0].cells[2] == "unknown"


def test_one_failure_is_never_rounded_away():
    assert str(Tally(1999, 2000)) == "1,999 of 2,000 (99%)"


@pytest.mark.parametrize(
    ("runners", "expected"),
    [
        ({"labels": {"cluster:h2": [], "b200": [], "cluster:h1": []}}, ["h1", "h2"]),
        ({"labels": {"cluster:h2": []}, "clusters": {"z": {}, "y": {}}}, ["y", "z"]),
        ({"b200": ["node"]}, None),
    ],
)
def test_reads_the_clusters_of_each_layout(tmp_path, runners, expected):
    files = {"configs/amd-master.yaml": {}, "configs/runners.yaml": runners}
    assert clusters_at(commit_files(tmp_path, files)) == expected


def test_every_real_job_has_its_hardware_and_upstream_misses_half(reference_data, tmp_path):
    keys = json.loads((reference_data / "sweep" / "points.json").read_text())
    jobs = [job(planned["runner"]) for key in keys.values() for planned in key["jobs"]]
    runners = (reference_data / "sweep" / "runners.yaml").read_bytes()
    files = {"configs/amd-master.yaml": {}, "configs/runners.yaml": runners}
    *rates, overall = success_rates(jobs, jobs, clusters_at(commit_files(tmp_path, files)))
    assert "other" not in [rate.hardware for rate in rates]
    assert (overall.true.total, overall.upstream.total) == (1820, 1820 - 936)


@pytest.mark.parametrize(
    "name",
    [
        "agentic / / glm5.3 fp4 cluster:gb300-nv sgl TP4 mtp dram KV offload hicache c4",
        "agentic / glm5.3 fp4 gb300 sgl TP4 c4 | eval",
        "multi-node agentic / background | glm5.3 fp4 cluster:gb300-nv dyn-sgl 1P (TP8/EP8) c4",
        "video / / background | h3 bf16 cluster:gb300-nv sgl 4 GPU c1",
        "canary / klaud | dsr1 fp4 gb300-nv trt TP4 c4",
        "eval / klaud | p-1.500 | dsr1 fp4 gb300 trt TP4 c4 | eval-only",
        "single-node 8k1k / p | dsr1 fp4 gb300 trt TP4 c4",
    ],
)
def test_reads_the_hardware_from_each_form_of_job_name(name):
    gpu_job = Job(id=1, name=name, status="completed", conclusion="success")
    assert [rate.hardware for rate in success_rates([gpu_job], [], None)] == ["gb300", "all"]
