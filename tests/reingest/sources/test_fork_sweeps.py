from dataclasses import replace

import pytest

from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream.e2e import E2E
from reingest.sources.source_rules import check_fork_sweep
from reingest.upstream.forks import fork_run_target
from reingest.upstream.rules import REUSE_LOOKUPS
from tasks.report import read_planned_points
from tests.recoveries import after_founding, ids

FLAGS = dict.fromkeys(("evals_only", "agentx_fast", "all_evals", "fail_fast"), False)


def build_fork_story(overrides, labels=(), file_name="source_identity.json"):
    """The sweep of a lost fork PR records an identity with `overrides`, or none for None."""

    def write_events(world):
        incident = lose(world)
        pr, run = incident.pr, incident.source
        pr.owner, pr.labels = "stranger", list(labels)
        run.workflow, run.branch = E2E, "main"
        run.title = f"e2e Test - External PR #{pr.number} @ {pr.head[:12]}"
        run.event = replace(run.event, name="workflow_dispatch", sha=world.store.main, pr=None)
        if overrides is not None:
            identity = {"pr_number": pr.number, "head_sha": pr.head, "merge_sha": "a" * 40, **FLAGS}
            world.actions.upload(run, "source-identity", {file_name: identity | overrides})

    return after_founding(write_events)


def check_source(desk):
    incident = desk.world.incident
    with desk.services() as services:
        services.mirror.fetch_base()
        run = services.github.actions.run(incident.source.id)
        pull = services.github.pulls.get(incident.pr.number)
        artifacts = services.github.actions.artifacts(run.id)
        fork = fork_run_target(run, services.settings)
        return check_fork_sweep(services, run, fork, artifacts, pull)


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        (build_fork_story({"all_evals": True}, labels=["evals-only"]), []),
        (build_fork_story({"evals_only": True}), ["source-evals-only"]),
        (build_fork_story({"agentx_fast": True}), ["source-shortened"]),
        (build_fork_story({"fail_fast": "false"}), ["source-not-reusable"]),
        (build_fork_story({"pr_number": 1}), ["source-not-reusable"]),
        (build_fork_story({"head_sha": "b" * 40}), ["source-not-reusable"]),
        (build_fork_story({}, file_name="other.json"), ["source-not-reusable"]),
        (build_fork_story(None), []),
        (build_fork_story(None, labels=["agentx-fast"]), ["source-not-reusable"]),
    ],
)
def test_rejects_the_fork_sweeps_that_upstream_rejects(desk_for, story, expected):
    _, findings = check_source(desk_for(story))
    assert [finding.id for finding in findings] == expected


def test_fetches_the_recorded_commit_without_the_prs_head(desk_for):
    desk = desk_for(build_fork_story({}))
    commit, _ = check_source(desk)
    assert str(commit.id) == desk.world.incident.pr.head


def test_the_report_reads_the_recorded_commit(desk_for):
    desk = desk_for(build_fork_story({}))
    with desk.services() as services:
        run = services.github.actions.run(desk.world.incident.source.id)
        commit, points = read_planned_points(services, run, None)
    assert (str(commit.id), bool(points)) == (desk.world.incident.pr.head, True)


def test_a_recovery_does_not_use_a_shortened_fork_sweep(desk_for):
    desk, lookup = desk_for(build_fork_story({"agentx_fast": True})), REUSE_LOOKUPS[0]

    def accept_forks(edit):
        edit.write(lookup, edit.read(lookup) + "trusted_external_pr = True\n")

    desk.world.merge(desk.world.propose("Reuse the sweeps of forks", accept_forks))
    assert "source-shortened" in ids(desk.recover(source=desk.world.incident.source.id))
    assert desk.counted("writes") == 0
