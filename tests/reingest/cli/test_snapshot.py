import json

import pytest

from reingest.sandbox.server import Sandbox
from tests.snapshots import KEY, MTP_KEY


@pytest.fixture
def box():
    with Sandbox.open("snapshot-partial") as box:
        yield box


def test_a_dry_run_takes_keys_as_upstream_writes_them(reingest, box):
    done = reingest("snapshot", "--config-keys", KEY, MTP_KEY, "--dry-run", env=box.env)
    assert done.returncode == 0
    assert f"{MTP_KEY}  8     8       b300\n" in done.stdout
    assert "may be preempted" in done.stdout
    assert done.stdout.endswith("planned: It would start 16 GPU jobs for 16 points.\n")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["--config-keys", KEY[:-1]], f"the nearest are {KEY}"),
        (["--config-keys", ""], "need a value"),
        (["--config-keys", " , "], "names no key"),
        (["--run", " "], "is not a run"),
        (["--run", "12"], "has no run 12"),
        (["--run", "12", "--after", "11"], "drop --config-keys and --after"),
        ([KEY], "put --config-keys or --run before"),
    ],
)
def test_bad_input_gets_one_line(reingest, box, arguments, error):
    done = reingest("snapshot", "--yes", *arguments, env=box.env)
    assert (done.returncode, done.stderr.count("\n"), box.ledger()["writes"]) == (2, 1, 0)
    assert error in done.stderr


@pytest.mark.slow
def test_from_the_question_to_the_waiver(prefect_server, reingest, box):
    def run(*arguments, answer=""):
        done = reingest("snapshot", "--json", *arguments, env=box.env, input=answer)
        return done, json.loads(done.stdout)

    unasked, report = run()
    assert (unasked.returncode, report["findings"][0]["id"]) == (4, "approval-needed")
    assert "Start 16 GPU jobs for 16 points?" in unasked.stderr
    detached, report = run("--detach", answer="y\n")
    assert (detached.returncode, report["dispatched"]) == (4, True)
    attached, report = run("--yes")
    assert (attached.returncode, report["dispatched"]) == (3, False)
    accepted, report = run("--accept", "partial-coverage", answer="y\n")
    assert accepted.stderr.index("lose tp8 mtp conc 4") < accepted.stderr.index("all the same?")
    assert (accepted.returncode, report["outcome"]) == (0, "published")
    assert (box.ledger()["workflow_dispatches"], box.ledger()["rows_published"]) == (1, 14)


@pytest.mark.slow
def test_the_demo_follows_the_run_to_its_proof(reingest):
    done = reingest("demo", "snapshot-partial", "--accept", "partial-coverage", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["outcome"], report["dispatched"]) == (0, "published", True)
    assert (report["ledger"]["gpu_jobs_started"], report["proof"]["found"]) == (16, 14)
    assert "16 of 16 jobs ended, 2 failed" in done.stderr
