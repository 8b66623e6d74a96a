"""What other people do to a recovery. Each does nothing where there is nothing to do it to."""

from reingest.sandbox.github.model import MAIN
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY
from reingest.sandbox.upstream.reuse import format_trailers
from reingest.sandbox.world import MAINTAINER, STRANGER, SWEEP_LABEL


def recovery_prs(world):
    pulls = world.hub.pulls.values()
    return [pr for pr in pulls if pr.branch.startswith("recover/") and pr.author.can_write]


def to_our_pr(meddle):
    def on_the_open_one(world):
        with world.locked():
            for pr in recovery_prs(world):
                if pr.is_open:
                    meddle(world, pr)

    on_the_open_one.__name__ = meddle.__name__
    return on_the_open_one


def add_an_entry(world):
    world.advance_main()


def change_the_docs(world):
    with world.offstage():
        world.merge(world.propose("Docs", lambda edit: edit.write("docs/a.md", str(world.now))))


def merge_newer_results(world):
    """Of the same config. Their ingest is still on its way when this returns."""
    world.wait(5)
    with world.offstage():
        is_agentic = AGENTIC_KEY in world.incident.pr.title
        pr = world.open_pr(AGENTIC_KEY if is_agentic else FIXED_KEY)
        source = world.sweep(pr)
        world.pin(pr, source)
    with world.locked():
        sha = world.hub.squash(pr, None, format_trailers(world, pr))
        world.hub.record_merge(pr, sha, MAINTAINER)
        world.hub.push(MAIN, sha, MAINTAINER)
    return source


def rerun_the_source(world, delete_artifacts=False):
    with world.locked():
        if world.incident.source.status == "completed":
            world.rerun(world.incident.source, delete_artifacts=delete_artifacts)


def rerun_all_source_jobs(world):
    rerun_the_source(world, delete_artifacts=True)


def start_workflow_for_the_merge(world):
    if world.mix.replans_merges:
        world.start_recovery_workflow(world.incident.source, world.incident.merge)


def start_workflow_for_another_merge(world):
    if world.mix.replans_merges:
        pr = world.advance_main()
        world.start_recovery_workflow(world.run_at(pr.head), pr.merge_sha)


def expire_the_source(world):
    world.expire(world.incident.source)


@to_our_pr
def push_other_work(world, pr):
    world.push(pr, lambda edit: edit.write("docs/b.md", str(world.now)))


@to_our_pr
def delete_the_pin(world, pr):
    for comment in [comment for comment in pr.comments if "/reuse-sweep-run" in comment.body]:
        world.hub.delete_comment(comment)


@to_our_pr
def edit_the_pin(world, pr):
    for comment in [comment for comment in pr.comments if "/reuse-sweep-run" in comment.body]:
        world.edit_comment(comment, comment.body.replace("/reuse-sweep-run", "no reuse of"))


@to_our_pr
def label_for_evals(world, pr):
    for label in ("evals-only", *[SWEEP_LABEL] * (not pr.labels)):
        world.label(pr, label)


@to_our_pr
def remove_the_labels(world, pr):
    for label in list(pr.labels):
        world.unlabel(pr, label)


@to_our_pr
def close_the_pr(world, pr):
    world.close(pr)


@to_our_pr
def approve(world, pr):
    world.approve(pr)


def impersonate(world):
    """A stranger posts all that reingest and upstream's bot post, and borrows our branch's name."""
    with world.locked():
        incident = world.incident
        source, number = incident.source.id, incident.pr.number
        runs = incident.source.url.rpartition("/")[0]
        approval = f'"plan": "0", "route": "recovery-pr", "source_run": {source}, "cause": "L1"'
        bodies = [
            f"<!-- reingest:v1 approval {{{approval}}} -->\n/reuse-sweep-run 1",
            '<!-- reingest:v1 audit {"outcome": "recovered"} -->\nAll is well.',
        ]
        for run in world.runs_at(world.store.main):
            pair = f'"merge_run": {run.id}, "number": 1, "source_run": {source}'
            bodies += [
                f"<!-- reingest:v1 dispatch {{{pair}}} -->\nAsked.",
                f"<!-- ingest-results-report merge-run={run.id} -->\n"
                "**Ingest report** — ✅ Ingested into `production`\n"
                f"[Ingest workflow]({runs}/{min(_app_runs(world))}/attempts/1) "
                f"[Benchmark source run]({runs}/{source})\n| benchmark | 99 | 0 | 0 | 0 | 0 |",
            ]
        for pr in (incident.pr, *recovery_prs(world)):
            for body in bodies:
                world.comment(pr, body, by=STRANGER)
        world.open_fork_pr(f"recover/pr-{number}-1", f"fix: recover PR {number} ingest", "")


def _app_runs(world):
    return [run.id for run in world.actions.runs.values() if run.workflow.repo.endswith("-app")]


HARMLESS = (add_an_entry, change_the_docs, approve, impersonate)
SPOILS_THE_PR = (push_other_work, close_the_pr)
PROVOKES_A_SWEEP = (delete_the_pin, edit_the_pin, label_for_evals, remove_the_labels)
REMOVES_ARTIFACTS = (rerun_all_source_jobs, expire_the_source)
SPOILS_THE_SOURCE = (rerun_the_source, *REMOVES_ARTIFACTS)
STARTS_THE_WORKFLOW = (start_workflow_for_the_merge, start_workflow_for_another_merge)
