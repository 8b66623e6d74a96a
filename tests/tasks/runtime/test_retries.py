from concurrent.futures import ThreadPoolExecutor

import pytest

from reingest.errors import BadInput, TryLater
from reingest.findings import Halt, Outcome, stop, warn
from tasks.runtime.task import task
from tests.tasks.probes import Report, last_run, logs, tasks


@task
def inner(services, work):
    return work()


@task
def outer(services, work):
    return inner(services, work)


def raising(*errors):
    """Raises each error in turn, then works."""

    def work():
        work.calls += 1
        if work.calls <= len(errors):
            raise errors[work.calls - 1]

    work.calls = 0
    return work


def test_a_task_is_a_prefect_task_of_its_name_and_is_never_cached(run, prefect_server):
    answers, seen = iter([1, 2]), []
    run(lambda services: seen.extend(inner(services, answers.__next__) for _ in range(2)))
    assert seen == [1, 2]
    assert tasks(prefect_server, 2)["inner"].state.name == "Completed"


def test_a_passing_fault_is_tried_again(run, prefect_server):
    work = raising(TryLater("502"), TryLater("502"))
    assert run(lambda services: inner(services, work)).outcome == "recovered"
    assert tasks(prefect_server, 1)["inner"].run_count == 3


@pytest.mark.parametrize(("error", "calls"), [(TryLater("down"), 4), (BadInput("down"), 1)])
def test_a_failure_fails_the_run_without_a_traceback(run, prefect_server, error, calls):
    work = raising(*[error] * 20)
    with pytest.raises(type(error), match="down"):
        run(lambda services: outer(services, work))
    assert work.calls == calls
    state = last_run(prefect_server).state
    assert (state.is_failed(), state.message) == (True, "down")
    assert "Traceback" not in "".join(logs(prefect_server))


def test_a_bug_keeps_its_traceback(run, prefect_server):
    with pytest.raises(ZeroDivisionError):
        run(lambda services: inner(services, lambda: 1 / 0))
    assert "Traceback" in "".join(logs(prefect_server))


def test_a_halt_reaches_the_caller_and_is_no_red_task(run, prefect_server):
    halt = Halt(Outcome.STOPPED, stop("gone", "The artifacts are gone.", "Sweep again.")())

    def work(services):
        with pytest.raises(Halt) as caught:
            outer(services, raising(halt))
        return Report(caught.value.outcome, (warn("aside", "An aside.")(), *caught.value.findings))

    assert run(work).outcome == "stopped"
    for state in [each.state for each in tasks(prefect_server, 2).values()] + [
        last_run(prefect_server).state
    ]:
        assert state.is_completed()
        assert (state.name, state.message) == ("Stopped", "The artifacts are gone.")
    assert "Traceback" not in "".join(logs(prefect_server))


@pytest.mark.parametrize(
    ("outcome", "name", "failed"),
    [("unverified", "Unverified", True), ("nothing-owed", "Nothing owed", False)],
)
def test_the_outcome_is_the_final_state(run, prefect_server, outcome, name, failed):
    assert run(lambda _: Report(Outcome(outcome))).outcome == outcome
    state = last_run(prefect_server).state
    assert (state.name, state.is_failed()) == (name, failed)


def test_a_task_on_another_thread_belongs_to_the_run(run, prefect_server):
    def work(services):
        with ThreadPoolExecutor() as pool:
            pool.submit(inner, services, lambda: services.host.progress("from a thread")).result()

    run(work)
    assert list(tasks(prefect_server, 1)) == ["inner"]
    assert "from a thread" in logs(prefect_server)


def test_progress_and_pages_are_kept_once(run, prefect_server):
    def work(services):
        for _ in range(3):
            services.host.progress("Waiting for 100% of\nthe checks", "http://127.0.0.1/pull/1")
            services.host.show("Plan for PR #1", "# The plan")

    run(work)
    line = "Waiting for 100% of the checks http://127.0.0.1/pull/1"
    assert logs(prefect_server).count(line) == 1
    run_id = last_run(prefect_server).id
    pages = [page for page in prefect_server.read_artifacts() if page.flow_run_id == run_id]
    assert [(page.key, page.data) for page in pages] == [("plan-for-pr-1", "# The plan")]
