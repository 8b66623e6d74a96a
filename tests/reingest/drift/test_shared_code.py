from reingest.drift.judge import judge_drift
from reingest.git.history import History
from tests.reingest.drift.layouts import E2E, LAUNCHER, LIBRARY, OTHER_SCRIPT, ROOT, SCRIPT
from tests.reingest.drift.story import evidence, ids, submodule

CLIENT = "utils/bench_serving/client.py"
OWN = {SCRIPT: ("256", "128")}


def test_a_client_or_shared_script_that_main_changed_warns(root):
    changes = {"utils/aiperf": submodule("2"), LIBRARY: ("python3", "uv run"), OTHER_SCRIPT: "x\n"}
    drift = root.sweep(OWN).advance_main(changes).merge_main().judge()
    assert (drift.verdict, ids(drift)) == ("same", ["drift-shared-code"])
    assert evidence(drift) == f"client: utils/aiperf\nshared: {LIBRARY}"
    assert drift.changed_by_main == [LIBRARY, "utils/aiperf"]


def test_the_launcher_counts_in_both_layouts(root, nested):
    root.sweep(OWN).advance_main({LAUNCHER: ("batch", "debug")})
    assert evidence(root.judge()) == f"shared: {LAUNCHER}"
    nested.sweep({"README.md": "Hi"}).advance_main({f"{E2E}infx/launch/run.py": ("60", "90")})
    assert evidence(nested.judge()) == f"shared: {E2E}infx/launch/run.py"


def test_what_these_jobs_do_not_run_differently_is_not_warned_of(root):
    changes = {
        "utils/aiperf": submodule("2"),
        CLIENT: ("n * 2", "n * 2  # twice"),
        LIBRARY: None,
        "benchmarks/lib/benchmark_lib.sh": ROOT[LIBRARY],
        "runners/launch_h100-west.sh": "PARTITION=debug\n",
        ".github/workflows/run-sweep.yml": "name: Sweep\n",
    }
    drift = root.sweep(OWN).advance_main(changes).judge(scenario_types=["fixed-seq-len"])
    assert drift.findings == []


def test_a_change_after_the_merge_warns_too(root):
    base = root.main
    root.main = root.sweep(OWN).head
    tip = root.advance_main({CLIENT: ("n * 2", "n * 3")}).main
    commits = {"base": base, "source": root.source, "head": root.head, "main": tip}
    drift = judge_drift(History(root.repo), **commits, keys=[root.key])
    assert evidence(drift) == f"client: {CLIENT}"


def test_main_reverted_the_client_before_pr_2397(inferencex_git):
    commits = {"base": "448c61b38", "source": "236a6c49c", "head": "903c555f9"}
    keys = ["kimik3-fp4-b300-vllm-agentic"]
    drift = judge_drift(History.open(inferencex_git), **commits, keys=keys)
    assert (drift.verdict, ids(drift)) == ("same", ["drift-shared-code"])
    assert "client: utils/aiperf" in drift.findings[0].evidence
