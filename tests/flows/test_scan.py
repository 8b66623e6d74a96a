from datetime import timedelta

from prefect.states import Running

from reingest.sandbox.faults import ALWAYS, UNAVAILABLE
from reingest.sandbox.stories import recoveries as by_hand
from reingest.sandbox.stories.losses import lose
from tasks.runtime import recovery_runs
from tasks.runtime.listing import every


def test_each_incident_gets_one_run_however_often_it_scans(deploy):
    prefect = deploy("on-call")
    first = prefect.scan()
    assert list(first.values()) == ["Started: open it to see if it needs your yes"] * 3
    assert list(prefect.scan().values()) == ["Under way"] * 3
    assert prefect.work() == ["Suspended"] * 3
    assert list(prefect.scan().values()) == ["Waits for your yes"] * 3
    assert all(
        f"/runs/flow-run/{run.id})" in prefect.incidents_page for run in prefect.recoveries()
    )
    (page,) = every("artifacts", artifacts={"key": {"any_": ["reingest-incidents"]}})
    assert page["data"] == prefect.incidents_page
    assert all(notice["message"].endswith(page["id"]) for notice in prefect.chat.received)

    names = [f"PR {incident.pr.number}" for incident in prefect.world.incidents]
    assert list(first) == names
    assert [run.name for run in prefect.recoveries()] == [f"recover {name}" for name in names]
    assert len(prefect.chat.subjects) == len(set(prefect.chat.subjects)) == 6
    assert prefect.box.ledger()["writes"] == 0


def test_the_usual_path_waits_for_a_review_while_main_moves(deploy):
    prefect = deploy("review-required")
    world = prefect.world
    prefect.scan()
    assert prefect.work() == ["Suspended"]
    assert prefect.answer() == ["Waiting"]
    ours = world.newest_pr

    other = world.advance_main()
    prefect.scan()
    assert prefect.work() == ["Waiting"]

    world.approve(ours)
    prefect.scan()
    assert prefect.work() == ["Waiting", "Recovered"]
    assert "8 of 8 benchmark rows" in prefect.pages(prefect.recoveries()[-1])["proof"]
    assert (
        f"| Recovery PR | [PR {ours.number}](" in prefect.pages(prefect.recoveries()[-1])["proof"]
    )
    assert prefect.scan() == {}
    assert prefect.last_scan.state.name == "Healthy"

    ledger = prefect.box.ledger()
    assert [ledger[name] for name in ("recovery_prs", "merges", "gpu_jobs_started")] == [1, 1, 0]
    changelog = world.store.read(world.store.main, world.mix.changelog).decode()
    assert changelog.index(other.url) < changelog.index(ours.url)
    name = f"PR {world.incident.pr.number}"
    assert prefect.chat.subjects == [
        f"{name} lost its ingest",
        f"The recovery of {name} waits for approval",
        f"The ingest of {name} waits for a review",
        f"The ingest of {name} is recovered",
    ]


def test_a_decline_is_not_asked_again_until_the_facts_change(deploy):
    prefect = deploy("forgot-reuse")
    prefect.scan()
    prefect.work()
    assert prefect.answer(approved=False) == ["Declined"]
    assert list(prefect.scan().values()) == ["Declined"]
    assert prefect.box.ledger()["writes"] == 0

    prefect.rerun_the_source()
    for cached in (prefect.home / "cache").iterdir():  # or the scan would look again in an hour
        cached.unlink()
    prefect.scan()
    assert prefect.work() == ["Declined", "Suspended"]


def test_a_run_that_a_person_started_and_declined_counts(deploy):
    prefect = deploy("forgot-reuse")
    prefect.start("recover", target=prefect.box.target)
    prefect.work()
    prefect.scan()
    assert prefect.answer(approved=False) == ["Declined"]
    for _ in range(2):
        prefect.scan()
    assert prefect.work() == ["Declined"]


def test_a_run_whose_machine_died_is_picked_up(deploy):
    prefect = deploy("forgot-reuse")
    prefect.scan()
    prefect.client.set_flow_run_state(prefect.recoveries()[0].id, Running())
    prefect.scan()
    assert prefect.work() == ["Running"]

    recovery_runs.mark_zombies(silence=timedelta(0))
    prefect.scan()
    assert prefect.work() == ["Crashed", "Suspended"]
    recovery_runs.mark_zombies(silence=timedelta(0))
    assert prefect.work() == ["Crashed", "Suspended"]


def test_a_question_is_withdrawn_once_someone_else_has_recovered_it(deploy):
    prefect = deploy("forgot-reuse")
    prefect.scan()
    prefect.work()
    with prefect.world.offstage():
        by_hand.recover(prefect.world, prefect.world.incident, False)
    assert prefect.scan() == {}
    assert prefect.work() == ["Not needed"]


def test_a_shorter_scan_withdraws_nothing_that_it_did_not_look_at(deploy):
    def old_loss(world):
        world.found(days_ago=6)
        lose(world, "L1")

    prefect = deploy(old_loss)
    prefect.scan()
    prefect.work()
    assert prefect.scan(days=1) == {}
    assert prefect.work() == ["Suspended"]


def test_could_not_tell_is_not_healthy(deploy):
    prefect = deploy(lambda world: world.found())
    prefect.world.faults.before("workflow-info", UNAVAILABLE, times=ALWAYS)
    assert prefect.scan() == {}
    assert "### Could not tell" in prefect.incidents_page
    assert prefect.last_scan.state.name == "Could not tell"
    assert prefect.work() == []


def test_a_scan_that_fails_says_so_once(deploy):
    prefect = deploy("forgot-reuse")
    prefect.world.hub.tokens.clear()
    for _ in range(2):
        prefect.scan()
        assert prefect.last_scan.state.is_failed()
    assert prefect.chat.subjects == ["The scan failed"]
