import pytest

from reingest.sandbox.faults import ALWAYS, UNAVAILABLE
from reingest.sandbox.stories import recoveries
from reingest.sandbox.stories.decoys import DECOYS, revert
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream import app
from reingest.sandbox.upstream.mixes import M2, P1
from reingest.scan.survey import scan
from tests.recoveries import after_founding, loss


def look(desk, days=90):
    with desk.services() as services:
        return scan(services, days)


def states(survey):
    return [(incident.cause, incident.state) for incident in survey.incidents]


def test_finds_exactly_the_losses_of_a_busy_quarter_within_its_budget(desk_for):
    desk = desk_for("busy-quarter")
    survey = look(desk)
    truth = {incident.pr.number: incident.cause for incident in desk.world.incidents}
    assert {incident.pr: incident.cause for incident in survey.incidents} == truth
    assert (len(truth), survey.merges, survey.unknown, survey.in_flight) == (12, 500, [], [])
    assert survey.healthy + survey.nothing_owed + 12 == 500
    deadlines = [incident.expires_at for incident in survey.incidents]
    assert deadlines == sorted(deadlines)
    requests, quota = desk.counted("api_requests", "quota_used")
    assert quota <= 700
    assert sum(each.request.origin == "dashboard" for each in desk.world.requests) <= 80

    desk.clock.sleep(300)
    assert look(desk) == survey
    assert desk.counted("api_requests") - requests <= 10
    assert desk.counted("quota_used", "writes") == (quota, 0)


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
@pytest.mark.parametrize(
    "cause", ["L1-late", "L2", "L3", "L4", "L5", "L6", "L7", "L8", "L9", "L10", "L11"]
)
def test_finds_each_cause_in_both_generations(desk_for, mix, cause):
    survey = look(desk_for(loss(mix, cause)))
    assert [incident.cause for incident in survey.incidents] == [cause.partition("-")[0]]
    assert survey.incidents[0].state == "lost"


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
def test_a_green_ingest_without_rows_is_an_incident(desk_for, mix):
    assert states(look(desk_for(loss(mix, "L13")))) == [("L13", "unverified")]


def test_an_expired_source_is_said_to_be_gone(desk_for):
    assert states(look(desk_for("artifacts-expired"), days=95)) == [("L1", "no-source")]


def test_what_owes_nothing_or_was_dealt_with_is_no_incident(desk_for):
    def events(world):
        for name, decoy in DECOYS.items():
            if name != "swept-on-main":
                decoy(world)
        recoveries.recover(world, lose(world))
        revert(world, lose(world, "L1", "dsr1-fp8-h100-vllm").pr)
        by_hand = {"run-id": str(lose(world, "L1", "dsr1-fp8-h200-vllm").source.id)}
        app.dispatch(world, "ingest-results", by_hand, "maintainer")
        world.dashboard.purge(world.run_at(world.advance_main().head).id)

    survey = look(desk_for(after_founding(events)))
    assert (survey.outcome, survey.in_flight) == ("healthy", [])


def test_a_sweep_that_finished_on_main_is_healthy(desk_for):
    assert look(desk_for(after_founding(DECOYS["swept-on-main"], P1))).outcome == "healthy"


def test_leaves_alone_what_is_in_flight(desk_for):
    desk = desk_for(after_founding(lambda world: None))
    pr = desk.world.open_pr()
    desk.world.pin(pr, desk.world.sweep(pr))
    desk.faults.vanishing_dispatches = 1
    desk.world.merge(pr)
    for _ in range(2):
        survey = look(desk)
        assert ([merge.pr for merge in survey.in_flight], survey.incidents) == ([pr.number], [])
        desk.clock.sleep(300)
    desk.clock.sleep(300)
    assert states(look(desk)) == [("L10", "lost")]


def test_a_dashboard_that_is_down_is_never_taken_for_health(desk_for):
    desk = desk_for("forgot-reuse")
    hook = desk.faults.before(
        lambda request: request.origin == "dashboard", UNAVAILABLE, times=ALWAYS
    )
    survey = look(desk)
    assert (survey.healthy, len(survey.unknown), states(survey)) == (0, 1, [("L1", "lost")])
    hook.times = 0
    assert (look(desk).healthy, look(desk).unknown) == (1, [])


@pytest.mark.parametrize("scenario", ["forgot-reuse", "dispatch-lost", "app-failed"])
def test_a_recovery_ends_the_incident_by_the_next_scan(desk_for, scenario):
    desk = desk_for(scenario)
    assert len(look(desk).incidents) == 1
    desk.recover()
    assert look(desk).outcome == "healthy"


def test_the_facts_change_with_a_review_and_not_with_our_own_writes(desk_for):
    desk = desk_for("review-required")
    [lost] = look(desk).incidents
    desk.recover()
    [waiting] = look(desk).incidents
    assert (waiting.state, waiting.facts) == ("recovering", lost.facts)
    desk.world.approve(desk.our_prs[0], by="stranger")
    assert look(desk).incidents[0].facts == lost.facts
    desk.world.approve(desk.our_prs[0])
    assert look(desk).incidents[0].facts != lost.facts


def test_someone_elses_open_recovery_claims_the_incident(desk_for):
    desk = desk_for(after_founding(lambda world: recoveries.open_recovery(world, lose(world))))
    assert states(look(desk)) == [("L1", "claimed")]


def test_follows_the_recovery_of_a_wrong_pin(desk_for):
    desk = desk_for(loss(M2, "L12"))
    desk.world.hub.rules.reviews = 1
    assert states(look(desk)) == [("L12", "lost")]
    desk.recover(source=desk.world.incident.source.id, accept=["wrong-source"])
    [waiting] = look(desk).incidents
    assert (waiting.cause, waiting.state) == ("L12", "recovering")
    desk.world.approve(desk.our_prs[0])
    assert look(desk).incidents[0].facts != waiting.facts
    assert desk.recover(waiting.target, yes=False).outcome == "recovered"
    assert look(desk).outcome == "healthy"


def publish_by_hand(world):
    app.dispatch(world, "ingest-results", {"run-id": str(world.incident.source.id)}, "maintainer")


@pytest.mark.parametrize("settle", [publish_by_hand, lambda w: revert(w, w.incident.pr)])
def test_our_pr_is_not_left_open_when_others_settle_the_loss(desk_for, settle):
    desk = desk_for("review-required")
    desk.recover()
    [waiting] = look(desk).incidents
    with desk.world.offstage():
        settle(desk.world)
        desk.world.settle()
    [settled] = look(desk).incidents
    assert (settled.state, settled.facts != waiting.facts) == ("recovering", True)
    desk.recover(settled.target, yes=False)
    assert (desk.our_prs[0].is_open, look(desk).outcome) == (False, "healthy")
