"""`plan --all` and `recover --all`, run as a user runs them."""

import json
import re

import pytest

from reingest.sandbox.github.model import APP_REPO
from reingest.sandbox.server import Sandbox
from reingest.sandbox.stories.losses import lose
from tests.recoveries import after_founding


def outcomes(result):
    return {each["pr"]: each["outcome"] for each in json.loads(result.stdout)["incidents"]}


def test_one_table_one_question_and_no_write_without_a_yes(reingest):
    with Sandbox.open("on-call") as box:
        prs = [incident.pr.number for incident in box.world.incidents]
        shown = reingest("plan", "--all", env=box.env)
        assert shown.returncode == 0
        assert all(re.search(f"PR {pr} +planned", shown.stdout) for pr in prs)
        assert shown.stdout.endswith("Next: reingest recover --all\n")

        unanswered = reingest("recover", "--all", "--json", env=box.env)
        assert (unanswered.returncode, outcomes(unanswered)) == (4, dict.fromkeys(prs, "waiting"))
        assert unanswered.stderr.count("Carry out 3 plans?") == 1
        assert "--yes" in unanswered.stderr
        assert reingest("recover", "--all", env=box.env, input="n\n").returncode == 3
        assert box.ledger()["writes"] == 0


@pytest.mark.slow
def test_the_yes_covers_no_changed_plan_and_an_error_holds_up_nothing(reingest):
    def events(world):
        for cause, precision, hardware in (
            ("L11", "fp4", "h200"),
            ("L1", "fp8", "h200"),
            ("L1", "fp8", "h100"),
        ):
            lose(world, cause, f"glm5-{precision}-{hardware}-vllm")

    with Sandbox.open(after_founding(events)) as box:
        world = box.world
        broken, changed, sound = world.incidents

        def change_a_plan():
            with world.offstage():
                world.rerun(changed.source)
                world.settle()

        world.token.grants[APP_REPO]["actions"] = "read"
        world.faults.before(f"POST .*{APP_REPO}/actions/", change_a_plan)
        result = reingest("recover", "--all", "--yes", "--json", env=box.env)
    assert outcomes(result) == {
        broken.pr.number: "failed",
        changed.pr.number: "waiting",
        sound.pr.number: "recovered",
    }
    assert "The plan has changed." in result.stderr
    assert (result.returncode, box.ledger()["recovery_prs"]) == (1, 1)


@pytest.mark.slow
def test_a_busy_quarter_is_recovered_with_no_gpu_job(reingest):
    with Sandbox.open("busy-quarter") as box:
        result = reingest("recover", "--all", "--yes", "--json", env=box.env)
        causes = {incident.pr.number: incident.cause for incident in box.world.incidents}
        # L6 needs a waiver, which --yes does not give.
        expected = {pr: "stopped" if cause == "L6" else "recovered" for pr, cause in causes.items()}
        assert (result.returncode, outcomes(result)) == (3, expected), result.stderr

        result = reingest("recover", "--all", "--yes", "--accept", "no-push-run", env=box.env)
        assert result.returncode == 0, result.stdout
        ledger = box.ledger()
        assert ledger["rows_published"] == ledger["rows_expected"] > 0
        assert ledger["gpu_jobs_started"] == 0


@pytest.mark.slow
def test_one_confirmation_clears_a_backlog_of_merges_without_trailers(reingest):
    with Sandbox.open("trailers-backlog") as box:
        result = reingest("recover", "--all", "--json", env=box.env, input="y\n")
        ledger, prs = box.ledger(), [incident.pr.number for incident in box.world.incidents]
    assert (result.returncode, outcomes(result)) == (0, dict.fromkeys(prs, "recovered"))
    assert result.stderr.count("Carry out") == 1
    assert (ledger["workflow_dispatches"], ledger["recovery_prs"]) == (4, 1)
    assert ledger["rows_published"] == ledger["rows_expected"] > 0
