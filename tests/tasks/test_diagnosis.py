import pytest

from reingest.sandbox.faults import ALWAYS, UNAVAILABLE
from reingest.sandbox.stories.decoys import DECOYS
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream.configs import AGENTIC_KEY
from reingest.sandbox.upstream.mixes import M1, M2, MIXES, P1
from tests.recoveries import after_founding, ids, loss

GENERATIONS = pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)


@GENERATIONS
@pytest.mark.parametrize(
    ("cause", "route", "accept"),
    [
        ("L1", "recovery-pr", []),
        ("L2", "recovery-pr", []),
        ("L3", "recovery-pr", []),
        ("L4", "recovery-pr", []),
        ("L6", "recovery-pr", ["no-push-run"]),
        ("L6-unrecorded", "recovery-pr", ["no-push-run"]),
        ("L7", "recovery-pr", []),
        ("L8", "recovery-pr", []),
        ("L9", "redispatch", []),
        ("L10", "redispatch", []),
        ("L11", "rerun-app", []),
    ],
)
def test_names_the_cause_and_repairs_it_by_the_cheapest_route(desk_for, mix, cause, route, accept):
    desk = desk_for(loss(mix, cause))
    plan = desk.plan()
    assert (plan.cause.id, plan.route, ids(plan)) == (cause.partition("-")[0], route, accept)
    assert (plan.source_run, desk.counted("writes")) == (desk.world.incident.source.id, 0)
    assert desk.recover(accept=accept).outcome == "recovered"
    assert desk.counted("gpu_jobs_started", "rows_published") == (0, desk.counted("rows_expected"))


@GENERATIONS
def test_l5_needs_a_person_to_name_the_pr(desk_for, mix):
    desk = desk_for(loss(mix, "L5"))
    plan = desk.plan()
    assert (plan.outcome, plan.cause.id, ids(plan)) == ("stopped", "L5", ["pr-unknown"])
    source = desk.world.incident.source.id
    assert ids(desk.plan(source=source)) == ["merge-unrecorded"]
    assert desk.recover(source=source, accept=["merge-unrecorded"]).outcome == "recovered"
    assert desk.counted("gpu_jobs_started") == 0


@GENERATIONS
def test_l12_is_a_persons_call(desk_for, mix):
    desk = desk_for(loss(mix, "L12"))
    right = desk.world.incident.source.id
    assert (desk.plan().source_run, ids(desk.plan())) == (
        right,
        ["wrong-source", "source-not-pinned"],
    )
    plan = desk.plan(source=right)
    assert (plan.outcome, plan.cause.id, ids(plan)) == ("stopped", "L12", ["wrong-source"])
    assert desk.recover(source=right, accept=["wrong-source"]).outcome == "recovered"
    assert desk.counted("rows_published") == desk.counted("rows_expected")
    assert desk.plan(source=right).outcome == "already-published"


def test_l12_is_noticed_when_another_prs_run_was_pinned(desk_for):
    def events(world):
        other = world.run_at(world.advance_main().head)
        pr = world.open_pr()
        world.sweep(pr)
        world.pin(pr, other)
        world.merge(pr)
        world.target = pr.url

    plan = desk_for(after_founding(events)).plan()
    assert (plan.cause.id, plan.route, ids(plan)) == ("L12", "recovery-pr", ["wrong-source"])


@GENERATIONS
@pytest.mark.parametrize(("cause", "missing"), [("L13", 8 + 1), ("L13-some", 3)])
def test_l13_lists_what_is_missing_and_is_dispatched_anew(desk_for, mix, cause, missing):
    desk = desk_for(loss(mix, cause))
    plan = desk.plan()
    assert (plan.route, plan.cause.id, ids(plan)) == ("redispatch", "L13", ["rows-incomplete"])
    assert len(plan.findings[0].evidence) == missing
    assert (desk.recover().outcome, desk.counted("dispatches", "merges")) == ("recovered", (1, 0))
    assert desk.counted("rows_published") == desk.counted("rows_expected")


@pytest.mark.parametrize(
    ("mix", "decoy"),
    [(M2, name) for name in DECOYS if name != "swept-on-main"]
    + [
        (mix, name)
        for mix in (P1, M1)
        for name in ("untouched", "link-only", "whitespace", "revert")
    ]
    + [(P1, "swept-on-main")],
    ids=lambda value: getattr(value, "name", value),
)
def test_nothing_is_owed(desk_for, mix, decoy):
    def events(world):
        world.target = DECOYS[decoy](world).url

    desk = desk_for(after_founding(events, mix))
    assert (desk.recover().outcome, desk.counted("writes")) == ("nothing-owed", 0)


@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: mix.name)
def test_every_mix_of_rules_gets_only_the_label_it_needs(desk_for, mix):
    desk = desk_for(loss(mix))
    assert (desk.recover().outcome, desk.counted("gpu_jobs_started")) == ("recovered", 0)
    assert desk.our_prs[0].labels == ["full-sweep-fail-fast"] * mix.needs_label


@pytest.mark.parametrize("cause", ["L1-late", "L3"])
def test_a_loss_under_push_sweep_is_recovered_under_merge_ingest(desk_for, cause):
    def events(world):
        lose(world, cause)
        world.upgrade(M2)

    desk = desk_for(after_founding(events, P1))
    report = desk.recover()
    assert (report.outcome, report.generation) == ("recovered", "push-sweep")
    assert ids(report) == ["drift-shared-code"]  # the new workflows came after the sweep
    [pr] = desk.our_prs
    assert (pr.labels, "AI model disclosure" in pr.body) == ([], True)
    assert desk.counted("gpu_jobs_started") == 0


@GENERATIONS
def test_an_agentic_plan_is_dispatched_as_such(desk_for, mix):
    desk = desk_for(loss(mix, "L10", AGENTIC_KEY))
    assert desk.recover().outcome == "recovered"
    [sent] = [e.request.body for e in desk.world.requests if b"event_type" in e.request.body]
    assert b"ingest-agentic-results" in sent


def test_without_its_metadata_a_merge_run_cannot_be_dispatched_again(desk_for):
    desk = desk_for("dispatch-lost")
    desk.world.expire(desk.world.incident.target)
    report = desk.recover()
    assert (report.outcome, report.cause.id, report.route) == ("recovered", "L10", "recovery-pr")


def test_an_app_run_too_old_to_rerun_is_dispatched_again(desk_for):
    def story(world):
        world.found(days_ago=50)
        lose(world, "L11")

    desk = desk_for(story)
    report = desk.recover()
    assert (report.outcome, report.cause.id, report.route) == ("recovered", "L11", "redispatch")
    assert desk.counted("dispatches", "reruns") == (1, 0)


def test_a_dispatch_keeps_its_date_so_newer_curves_stay_on_top(desk_for):
    def events(world):
        incident = lose(world, "L10")
        world.at(hours_ago=2)
        world.advance_main("dsr1-fp8-b200-sglang")
        world.target = incident.pr.url

    desk = desk_for(after_founding(events))
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("stopped", ["superseded"])
    report = desk.recover(accept=["superseded"])
    assert report.outcome == "recovered"
    assert all(curve.effect == "stays-behind" for curve in report.curves)


def test_every_way_to_name_an_incident_gives_the_same_plan(desk_for):
    desk = desk_for("review-required")
    incident = desk.world.incident
    digest = desk.plan().digest
    desk.recover()
    targets = [
        incident.target.jobs[0].url,
        incident.pr.number,
        f"{incident.pr.url}/files#diff",
        incident.merge,
        incident.source.url + "/attempts/1",
        desk.our_prs[0].url,
    ]
    assert {desk.plan(target).digest for target in targets} == {digest}


@GENERATIONS
@pytest.mark.parametrize(("cause", "route"), [("L1", "recovery-pr"), ("L9", "redispatch")])
def test_a_log_that_cannot_be_read_costs_only_the_wording(desk_for, mix, cause, route):
    desk = desk_for(loss(mix, cause))
    desk.faults.before(r"GET .*/InferenceX/actions/jobs/\d+/logs", UNAVAILABLE, times=ALWAYS)
    plan = desk.plan()
    assert (plan.cause.id, plan.route, plan.findings) == (cause, route, [])


def test_a_failed_dispatch_of_an_unknown_source_is_repaired_by_a_pr(desk_for):
    desk = desk_for(loss(P1, "L9"))
    desk.world.edit_comment(desk.world.incident.pr.comments[-1], "Never mind.")
    desk.faults.before(r"GET .*/InferenceX/actions/jobs/\d+/logs", UNAVAILABLE, times=ALWAYS)
    assert (desk.plan().route, desk.plan().findings) == ("recovery-pr", [])


def test_the_merges_own_sweep_cannot_be_pinned(desk_for):
    desk = desk_for(loss(P1, "L1-late"))
    plan = desk.plan(source=desk.world.incident.target.id)
    assert (plan.outcome, ids(plan)[-1]) == ("stopped", "source-not-a-sweep")


def test_a_target_that_was_rerun_is_judged_by_its_last_attempt(desk_for):
    desk = desk_for(loss(M2))  # whose merge run reads a comment that was posted later
    world, incident = desk.world, desk.world.incident
    world.pin(incident.pr, incident.source)
    world.rerun(incident.target)
    assert ids(desk.plan()) == ["in-flight"]
    world.settle()
    assert desk.plan().outcome == "already-published"


def test_a_merge_that_asked_for_no_run_is_shown_as_such(desk_for):
    def events(world):
        pr = world.open_pr()
        world.pin(pr, world.sweep(pr))
        world.faults.merges_without_run += 1
        world.merge(pr, "Tidy up [skip ci]")
        world.target = pr.url

    [finding] = desk_for(after_founding(events)).plan().findings
    assert (finding.id, finding.evidence[-1]) == ("no-push-run", "its message holds [skip ci]")
