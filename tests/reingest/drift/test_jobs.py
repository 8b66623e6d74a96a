"""What a list of points does not tell about a config."""

import pytest

from reingest.drift.judge import judge_drift
from reingest.git.history import History
from tests.reingest.drift.layouts import MASTER, MULTI, NESTED_MASTER, OTHER_SCRIPT, ROOT
from tests.reingest.drift.story import evidence, ids

JOB = ROOT[MASTER][ROOT[MASTER].index("      - conc-list: [64, 128]") :].partition("tiny-")[0]
FILM = "film:\n  image: film:1\n  scenarios:\n    video: [{frames: 24}]\n"


def jobs(*lists):
    return "".join(JOB.replace("[64, 128]", str(concs)) for concs in lists)


@pytest.mark.parametrize(
    ("swept", "merged", "found"),
    [
        ([[64, 128]], [[64, 128, 256]], ["drift-changed", "drift-points-added"]),
        ([[64, 128]], [[64], [128]], ["drift-changed"]),
        ([[64], [128]], [[64, 128]], ["drift-changed"]),
        ([[64, 128]], [[128, 64]], ["drift-unknown"]),
        ([[64, 128]], [[32, 64, 96, 128]], ["drift-points-added"]),
        ([[64, 128]], [[64, 128], [256]], ["drift-points-added"]),
        ([[32, 128], [64, 128]], [[64, 128], [32, 128]], []),
    ],
)
def test_a_script_sizes_its_server_by_the_highest_concurrency(root, swept, merged, found):
    root.sweep({MASTER: (JOB, jobs(*swept))}).edit({MASTER: (jobs(*swept), jobs(*merged))})
    assert ids(root.judge(MULTI)) == found


def test_a_recipe_sizes_its_own_server_but_a_split_job_is_unknown(nested):
    nested.edit({NESTED_MASTER: ("[64]", "[64, 128]")})
    assert ids(nested.judge(MULTI)) == ["drift-points-added"]
    rest = nested.repo[nested.head].tree[NESTED_MASTER].data.decode().partition("[64, 128]")[2]
    nested.sweep({}).edit({NESTED_MASTER: ("[64, 128]", f"[64]{rest}      - conc-list: [128]")})
    drift = nested.judge(MULTI)
    assert drift.verdict == "unknown"
    assert "-conc-list: [64, 128]\n+conc-list: [128]\n+conc-list: [64]" in evidence(drift)


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        ({MASTER: ("frames: 24", "frames: 12")}, "unknown"),
        ({MASTER: ("film:1", "film:2")}, "unknown"),
        ({OTHER_SCRIPT: "may be its script\n"}, "unknown"),
        ({"README.md": "Hi"}, "same"),
    ],
)
def test_a_scenario_that_gives_no_points_is_still_judged(root, edit, verdict):
    root.sweep({MASTER: ROOT[MASTER] + FILM}).edit(edit)
    assert root.judge("film").verdict == verdict


def test_pr_1584_raised_the_highest_concurrency_of_a_measured_job(inferencex_git):
    commits = {"base": "f9aafa9432", "source": "a0a1ddc2cb", "head": "2dca601963"}
    keys = ["dsr1-fp4-mi355x-sglang-disagg-8k1k-mtp"]
    drift = judge_drift(History.open(inferencex_git), **commits, keys=keys)
    assert drift.verdict == "changed"
    assert "-max-concurrency-of-job: 512\n+max-concurrency-of-job: 640" in evidence(drift)
