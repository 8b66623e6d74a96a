from dataclasses import replace

from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, OTHER_KEY
from reingest.sandbox.upstream.e2e import E2E
from reingest.sandbox.upstream.mixes import M2
from tests.recoveries import after_founding, ids


def swept(*then, key=FIXED_KEY, fields=None):
    """A PR is swept, these things happen to it, and its ingest is lost."""

    def events(world):
        pr = world.open_pr(key, fields=fields)
        source = world.sweep(pr)
        for happen in then:
            happen(world, pr)
            world.settle()
        lose_swept(world, "L1", pr, source)

    return after_founding(events)


def sweep_again(**faults):
    def happen(world, pr):
        vars(world.faults).update(faults)
        world.sweep(pr)

    return happen


def push_without_a_sweep(world, pr):
    world.push(pr, lambda edit: edit.write("docs/more.md", "More.\n"), "Document [skip-sweep]")


def test_newer_runs_are_passed_over_with_the_reason(desk_for):
    story = swept(
        sweep_again(resultless_gpu_jobs=2), sweep_again(failing_gpu_jobs=1), push_without_a_sweep
    )
    desk = desk_for(story)
    plan = desk.plan()
    assert (plan.source_run, plan.findings) == (desk.world.incident.source.id, [])
    reasons = " ".join(plan.passed_over.values())
    for reason in ("has no results", "ended as failure", "It has only 6 of 8 points"):
        assert reason in reasons


def test_the_newest_sound_run_wins(desk_for):
    desk = desk_for(swept(sweep_again()))
    plan, older = desk.plan(), desk.world.incident.source.id
    assert plan.source_run > older
    assert plan.passed_over[older] == "older than the chosen run"


def test_a_run_of_the_merged_code_beats_a_newer_one_that_drifted(desk_for):
    def try_something_and_take_it_back(world, pr):
        tried = world.push(pr, lambda edit: edit.set_field(FIXED_KEY, "image", "example/other:v1"))
        world.settle()
        image = f"example/sglang:v0.5.{pr.number - 2379}"
        world.push(pr, lambda edit: edit.set_field(FIXED_KEY, "image", image), "Undo [skip-sweep]")
        assert world.run_at(tried).artifacts

    desk = desk_for(swept(try_something_and_take_it_back))
    plan = desk.plan()
    assert (plan.source_run, plan.findings) == (desk.world.incident.source.id, [])


def test_missing_points_are_counted_and_listed(desk_for):
    coverage = desk_for("partial-sweep").plan().coverage
    assert (str(coverage), len(coverage.missing)) == ("6 of 8 points", 2)


def test_a_pr_that_never_swept_has_no_source(desk_for):
    def events(world):
        pr = world.open_pr()
        world.merge(pr)
        world.target = pr.url

    plan = desk_for(after_founding(events)).plan()
    assert (plan.outcome, ids(plan)) == ("stopped", ["no-source"])


def test_a_sweep_that_is_being_rerun_is_waited_for(desk_for):
    desk = desk_for("forgot-reuse")
    desk.world.rerun(desk.world.incident.source)
    assert ids(desk.plan()) == ["source-running"]
    desk.world.settle()
    assert desk.plan().source.attempt == 2


def test_a_shortened_or_evals_only_sweep_is_no_source(desk_for):
    def under(label, key):
        def events(world):
            pr = world.open_pr(key)
            world.label(pr, label)
            world.settle()
            source = world.sweep(pr)
            world.unlabel(pr, "full-sweep-enabled")
            world.unlabel(pr, label)
            lose_swept(world, "L1", pr, source)

        desk = desk_for(after_founding(events))
        return desk.plan(source=desk.world.incident.source.id)

    assert "source-shortened" in ids(under("agentx-fast", AGENTIC_KEY))
    assert "source-evals-only" in ids(under("evals-only", FIXED_KEY))


def test_an_evals_only_entry_is_proven_by_its_evals(desk_for):
    report = desk_for(swept(fields={"evals-only": True})).recover()
    assert (report.outcome, report.proof.category) == ("recovered", "eval")


def test_an_append_only_entry_can_be_dispatched_again_but_not_repeated(desk_for):
    def lost_by(cause):
        def events(world):
            pr = world.open_pr(fields={"append-only": True})
            lose_swept(world, cause, pr, world.sweep(pr))

        return desk_for(after_founding(events, M2)).recover()  # no recovery workflow

    stopped = lost_by("L1")
    assert (stopped.outcome, ids(stopped)) == ("stopped", ["append-only"])
    assert lost_by("L10").outcome == "recovered"


def test_a_config_that_has_since_been_removed_stops_a_pr(desk_for):
    def events(world):
        lose(world, "L1", OTHER_KEY)
        world.merge(world.open_pr(OTHER_KEY, fields={"retired": True}))

    [finding] = desk_for(after_founding(events)).plan(route="recovery-pr").findings
    assert (finding.id, finding.evidence) == ("config-removed", (OTHER_KEY,))


def test_a_purged_run_is_not_published_again(desk_for):
    desk = desk_for("forgot-reuse")
    desk.world.dashboard.purge(desk.world.incident.source.id)
    assert ids(desk.recover()) == ["source-purged"]
    assert desk.counted("writes") == 0


def test_a_fork_prs_dispatched_sweep_is_a_source_where_upstream_accepts_one(desk_for):
    def events(world):
        incident = lose(world)
        pr, run = incident.pr, incident.source
        pr.owner = "stranger"
        run.workflow, run.branch = E2E, "main"
        run.title = f"e2e Test - External PR #{pr.number} @ {pr.head[:12]}"
        run.event = replace(run.event, name="workflow_dispatch", sha=world.store.main, pr=None)

    desk = desk_for(after_founding(events))
    incident, lookup = desk.world.incident, "inferencex-e2e/infx/workflows/reuse.py"
    assert ids(desk.plan(source=incident.source.id)) == ["source-not-a-sweep"]

    def accept_forks(edit):
        edit.write(lookup, edit.read(lookup) + "trusted_external_pr = True\n")

    desk.world.merge(desk.world.propose("Reuse the sweeps of forks", accept_forks))
    plan = desk.plan()
    assert (plan.source_run, plan.source.sha) == (incident.source.id, incident.pr.head)
    assert ids(plan) == ["upstream-unverified"]  # accept_forks changed the fingerprint


def test_says_so_when_the_pr_had_pinned_another_run(desk_for):
    def events(world):
        pr = world.open_pr()
        pinned = world.sweep(pr)
        world.sweep(pr)
        lose_swept(world, "L8", pr, pinned)

    desk = desk_for(after_founding(events))
    [finding], pinned = desk.plan().findings, desk.world.incident.source.id
    assert (finding.id, str(pinned) in finding.message) == ("source-not-pinned", True)
    assert desk.plan(source=pinned).findings == []
