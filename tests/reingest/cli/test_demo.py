import json

import pytest


@pytest.mark.slow
def test_the_demo_ends_with_proof_whatever_the_users_own_settings(reingest):
    own = {
        "GH_TOKEN": "real",
        "REINGEST_REPO": "a/fork",
        "PREFECT_API_URL": "http://127.0.0.1:1/api",
    }
    result = reingest("demo", "--json", env=own)
    report = json.loads(result.stdout)
    assert (result.returncode, report["outcome"], report["route"]) == (
        0,
        "recovered",
        "recovery-pr",
    )
    assert (report["ledger"]["gpu_jobs_started"], report["ledger"]["rows_published"]) == (0, 8)
    assert "Traceback" not in result.stderr


def test_lists_the_scenarios(reingest):
    listed = json.loads(reingest("demo", "--list", "--json").stdout)
    assert listed[0]["name"] == "forgot-reuse"
    assert all(scenario["summary"] for scenario in listed)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["forgot-reus"], "forgot-reuse"), (["--merge", "abc"], "--git and --merge")],
)
def test_bad_input_gets_one_line(reingest, arguments, advice):
    result = reingest("demo", *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert advice in result.stderr
