import json

import pytest

from reingest.sandbox.server import Sandbox
from reingest.sandbox.stories.corrections import merge_purge_pr

LIST_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


@pytest.mark.parametrize(
    ("options", "typed", "ending"),
    [(["--dry-run"], "", (0, "planned")), ([], "n\n", (3, "stopped")), ([], "", (4, "waiting"))],
)
def test_the_plan_and_the_question_do_not_wait_for_prefect(reingest, options, typed, ending):
    with Sandbox.open("withdraw-reverted") as box:
        command = ("withdraw", box.target, "--reason", "reverted", "--json", *options)
        result = reingest(*command, env=box.env | LIST_IMPORTS, input=typed)
        assert box.ledger()["writes"] == 0
    report = json.loads(result.stdout)
    assert (result.returncode, report["outcome"]) == ending
    assert [curve["effect"] for curve in report["curves"]] == ["falls-back"] * 2
    assert not any(line.endswith("| prefect") for line in result.stderr.splitlines())


@pytest.mark.slow
def test_one_yes_with_a_waiver_opens_the_pr_and_the_next_run_proves_it(reingest):
    with Sandbox.open("withdraw-uncovers") as box:
        command = ("withdraw", box.target, "--reason", "narrow", "--json")
        opened = reingest(*command, "--accept", "uncovers-wrong-curve", env=box.env, input="y\n")
        assert (opened.returncode, opened.stderr.count("Open the purge PR?")) == (4, 1)
        merge_purge_pr(box.world, json.loads(opened.stdout)["purge_pr"])
        proven = reingest(*command, env=box.env)
        assert (proven.returncode, json.loads(proven.stdout)["outcome"]) == (0, "withdrawn")
        assert box.ledger()["merges"] == 0
