"""A run that dies anywhere can be run again, on a machine that knows nothing."""

import json
import os
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from reingest.sandbox.faults import ANY, MERGE, OPEN_PR, PUSH, any_write
from reingest.sandbox.server import Sandbox
from reingest.sandbox.upstream.mixes import M3, P1
from tests.processes import start_process
from tests.promises.auditor import DONE, Auditor
from tests.promises.operators import recover_and_die
from tests.recoveries import loss, open_desk

# The cause, the ledger of a clean run (PRs, merges, re-runs), and its writes.
ROUTES = {
    "recovery-pr": ("L1", (1, 1, 0), 6),
    "redispatch": ("L10", (0, 0, 0), 5),
    "rerun-app": ("L11", (0, 0, 1), 4),
}
# The route, and how many workflow dispatches and app dispatches a clean run sends.
SCENARIOS = {
    "trailers-missing": ("recovery-workflow", (1, 0)),
    "append-only-lost": ("recovery-workflow", (1, 0)),
    "pinned-attempt": ("redispatch", (0, 1)),
}
REQUEST_STEP = int(os.environ.get("CRASH_REQUEST_STEP", "19"))  # 1 crashes at every request


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mix", [M3, P1], ids=["merge-ingest", "push-sweep"])
def test_a_run_that_dies_at_any_write_is_finished_by_the_next(mix, route, side, tmp_path):
    cause, ledger, writes = ROUTES[route]
    for nth in count(1):
        with open_desk(loss(mix, cause), tmp_path / str(nth)) as desk:
            auditor = Auditor(desk)
            if recover_and_die(desk, side, any_write, nth):
                break
            was_finished = bool(desk.comments("audit"))
            report = desk.recover()
            assert report.outcome == DONE[was_finished], (nth, report.findings)
            assert was_finished or report.route == route
            assert desk.counted("recovery_prs", "merges", "reruns") == ledger, nth
            assert desk.counted("dispatches") == (route == "redispatch"), nth
            assert desk.counted("gpu_jobs_started", "rows_published") == (0, auditor.rows), nth
            assert (len(desk.comments("approval")), len(desk.comments("audit"))) == (1, 1), nth
            auditor.check()
    assert nth > writes


def crash_and_resume(story, side, match, nth, directory):
    """Crash at the `nth` matching request and recover again. Return `False` if it has fewer."""
    route, dispatch_counts = SCENARIOS[story]
    with open_desk(story, directory / str(nth)) as desk:
        auditor = Auditor(desk)
        if recover_and_die(desk, side, match, nth):
            return False
        was_finished = bool(desk.comments("audit"))
        report = desk.recover()
        assert report.outcome == DONE[was_finished], (nth, report.findings)
        assert was_finished or report.route == route
        assert desk.counted("workflow_dispatches", "dispatches") == dispatch_counts, nth
        assert desk.counted("recovery_prs", "reruns", "rows_published") == (0, 0, auditor.rows), nth
        assert (len(desk.comments("approval")), len(desk.comments("audit"))) == (1, 1), nth
        auditor.check_report(report)
        auditor.check()
    return True


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("story", SCENARIOS)
def test_crash_at_each_write_is_resumed_with_one_dispatch(story, side, tmp_path):
    nth = next(n for n in count(1) if not crash_and_resume(story, side, any_write, n, tmp_path))
    assert nth > 3  # the approval, the dispatch and the audit


@pytest.mark.parametrize("story", SCENARIOS)
def test_crash_at_any_request_is_resumed_with_one_dispatch(story, tmp_path):
    indexes = count(REQUEST_STEP, REQUEST_STEP)
    nth = next(n for n in indexes if not crash_and_resume(story, "before", ANY, n, tmp_path))
    assert nth > REQUEST_STEP


def test_another_operator_carries_on_from_a_push_that_a_third_made(audited):
    desk = audited(P1)
    desk.world.hub.rules.reviews = 1
    assert desk.recover().outcome == "waiting"
    desk.world.advance_main()
    assert not recover_and_die(desk, "after", PUSH, token=desk.world.hire("second-on-call"))
    desk.world.approve(desk.our_prs[0])
    assert desk.recover().outcome == "recovered"
    assert desk.counted("recovery_prs", "merges") == (1, 1)


def test_a_waiver_outlives_the_run_that_gave_it(desk_for):
    desk = desk_for("config-drift")
    assert not recover_and_die(desk, "before", MERGE, accept=["drift-changed"])
    report = desk.recover(yes=False)
    assert (report.outcome, report.accepted) == ("recovered", ["drift-changed"])


def start(box, home):
    command = [Path(sys.executable).with_name("reingest"), "recover", box.target, "--yes", "--json"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return start_process(command, env=env | box.env | {"REINGEST_HOME": str(home)}, **pipes)


def run_until(box, home, write, signal_number):
    def strike():
        command.send_signal(signal_number)

    box.world.faults.after(write, strike)
    command = start(box, home)
    _, said = command.communicate(timeout=200)
    return command.returncode, said


@pytest.mark.slow
def test_the_command_survives_ctrl_c_and_kill_9(tmp_path):
    """The second run has the first one's home; the last has an empty one."""
    with Sandbox.open(loss(P1)) as box:
        code, said = run_until(box, tmp_path / "home", OPEN_PR, signal.SIGINT)
        assert (code, "Run the same command again to carry on" in said) == (130, True), said
        assert "Traceback" not in said
        for write in (PUSH, MERGE):
            assert run_until(box, tmp_path / "home", write, signal.SIGKILL)[0] == -signal.SIGKILL
        printed, said = start(box, tmp_path / "elsewhere").communicate(timeout=200)
        assert json.loads(printed)["outcome"] == "recovered", said
        ledger = box.ledger()
        assert [ledger[name] for name in ("gpu_jobs_started", "recovery_prs", "merges")] == [
            0,
            1,
            1,
        ]
        assert ledger["rows_published"] == ledger["rows_expected"]
