"""The ways in which a merge loses its ingest. Each takes a swept PR and merges it badly."""

from collections.abc import Callable

from reingest.sandbox.faults import ALWAYS
from reingest.sandbox.github.model import MAIN, PullRequest
from reingest.sandbox.github.runs import Run
from reingest.sandbox.upstream.app_code import Bug
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY
from reingest.sandbox.upstream.edits import Edit
from reingest.sandbox.upstream.run_sweep import SKIP_MARKER
from reingest.sandbox.world import MAINTAINER, SWEEP_LABEL, Incident, World

# Returns the commit on main.
Mishap = Callable[[World, PullRequest, Run], str]
AGENTIC_CAUSES = ("L2", "L13-traces", "L13-one-trace")


def lose(world: World, cause: str = "L1", *keys: str) -> Incident:
    """Open a PR for the keys, sweep it, and lose its ingest to a cause of `ALL_CAUSES`."""
    pr = world.open_pr(*keys or (AGENTIC_KEY if cause in AGENTIC_CAUSES else FIXED_KEY,))
    return lose_swept(world, cause, pr, world.sweep(pr))


def lose_swept(world: World, cause: str, pr: PullRequest, source: Run) -> Incident:
    with world.locked():
        return record_loss(world, cause, pr, source, ALL_CAUSES[cause](world, pr, source))


def record_loss(world: World, cause: str, pr: PullRequest, source: Run, merge: str) -> Incident:
    world.settle()
    target = next(iter(world.runs_at(merge)), None)
    world.incidents.append(Incident(pr, merge, source, target, cause))
    return world.incident


def stop_the_gpus(world: World, merge: str, force: bool = False) -> str:
    """Under push-sweep a maintainer soon sees the sweep on main, and cancels it."""
    world.wait(300)
    for run in world.runs_at(merge):
        if run.status != "completed":
            world.cancel(run, force)
    return merge


def _forget_the_pin(world: World, pr: PullRequest, source: Run) -> str:
    return stop_the_gpus(world, world.merge(pr))


def _cancel_late(world: World, pr: PullRequest, source: Run) -> str:
    merge = world.merge(pr)
    world.wait(world.sweep_seconds / 2)
    return stop_the_gpus(world, merge)


def _merge_pinned(world: World, pr: PullRequest, source: Run, message: str = "") -> str:
    world.pin(pr, source)
    return world.merge(pr, message)


def _have_the_pin_rejected(world: World, pr: PullRequest, source: Run) -> str:
    if world.mix.needs_label:
        world.unlabel(pr, SWEEP_LABEL)
        return _merge_pinned(world, pr, source)
    world.label(pr, "documentation")  # starts a run whose every job is skipped
    world.settle()
    return _merge_pinned(world, pr, world.run_at(pr.head))


def _edit_an_old_entry(world: World, pr: PullRequest, source: Run) -> str:
    world.pin(pr, source)
    world.push(pr, Edit.relink_first_entry, "Fix a link")
    world.settle()
    return world.merge(pr)


def _push_past_the_pr(world: World, pr: PullRequest, source: Run) -> str:
    world.pin(pr, source)
    sha = world.hub.squash(pr, pr.title, "")
    world.close(pr)
    world.hub.push(MAIN, sha, MAINTAINER)
    return stop_the_gpus(world, sha)


def _start_no_run(world: World, pr: PullRequest, source: Run) -> str:
    world.faults.merges_without_run += 1
    return _merge_pinned(world, pr, source)


def _record_no_merge(world: World, pr: PullRequest, source: Run) -> str:
    world.faults.merges_left_open += 1
    return _start_no_run(world, pr, source)


def _skip_the_run(world: World, pr: PullRequest, source: Run) -> str:
    if world.mix.skip_marker_on_main:
        return _merge_pinned(world, pr, source, f"* Tidy up {SKIP_MARKER}")
    return _breaking("Checkout code")(world, pr, source)


def _breaking(*steps: str) -> Mishap:
    """The first of these steps to run fails."""

    def mishap(world: World, pr: PullRequest, source: Run) -> str:
        world.faults.failing_steps.update(steps)
        merge = _merge_pinned(world, pr, source)
        world.settle()
        for step in steps:
            del world.faults.failing_steps[step]
        return merge

    return mishap


def _lose_the_dispatch(world: World, pr: PullRequest, source: Run) -> str:
    world.faults.vanishing_dispatches += 1
    return _merge_pinned(world, pr, source)


def _pin_a_worse_sweep(world: World, pr: PullRequest, source: Run) -> str:
    world.faults.failing_gpu_jobs += 3
    return _merge_pinned(world, pr, world.sweep(pr))


def _skip_rows(world: World, pr: PullRequest, source: Run) -> str:
    world.faults.skipped_rows = ALWAYS
    merge = _merge_pinned(world, pr, source)
    world.settle()
    world.faults.skipped_rows = 0
    return merge


def _skip_some_rows(world: World, pr: PullRequest, source: Run) -> str:
    world.faults.skipped_rows += 3
    return _merge_pinned(world, pr, source)


def _meeting(bug: Bug) -> Mishap:
    """The app has this bug, and keeps it until `world.mend_app()`."""

    def mishap(world: World, pr: PullRequest, source: Run) -> str:
        world.break_app(bug)
        return _merge_pinned(world, pr, source)

    return mishap


def _inject_fault_once(fault: str) -> Mishap:
    """Return a cause that sets the counter `fault` of `Faults` to 1 for the merge's ingest."""

    def merge_with_fault(world: World, pr: PullRequest, source: Run) -> str:
        setattr(world.faults, fault, 1)
        merge = _merge_pinned(world, pr, source)
        world.settle()
        setattr(world.faults, fault, 0)
        return merge

    return merge_with_fault


def _merge_with_unapplied_migration(world: World, pr: PullRequest, source: Run) -> str:
    world.add_migration(f"{38 + len(world.app_code.head.migrations):03}_add_column.sql")
    return _merge_pinned(world, pr, source)


def _leave_the_run_queued(world: World, pr: PullRequest, source: Run) -> str:
    world.faults.stuck_merge_runs += 1
    return _merge_pinned(world, pr, source)


def _leave_the_app_queued(world: World, pr: PullRequest, source: Run) -> str:
    world.faults.stuck_app_runs += 1
    return _merge_pinned(world, pr, source)


def _ingest_into_staging(world: World, pr: PullRequest, source: Run) -> str:
    merge = _lose_the_dispatch(world, pr, source)
    world.settle()
    world.ingest(source, world.run_at(merge), "staging")
    return merge


def _pin_another_prs_sweep(world: World, pr: PullRequest, source: Run) -> str:
    other = world.open_pr("glm5-fp4-h200-vllm")
    foreign = world.sweep(other)
    world.close(other)
    return _merge_pinned(world, pr, foreign)


def _merge_with_trailers(template: str) -> Mishap:
    """The PR is pinned by comment, and its squash message is `template`, filled in."""

    def mishap(world: World, pr: PullRequest, source: Run) -> str:
        message = template.format(run=source.id, head=pr.head, base=world.store.main)
        return _merge_pinned(world, pr, source, message)

    return mishap


def _rerun_during_the_merge(world: World, pr: PullRequest, source: Run) -> str:
    merge = _merge_pinned(world, pr, source)
    world.rerun(source)
    return merge


CAUSES: dict[str, Mishap] = {
    "L1": _forget_the_pin,
    "L1-late": _cancel_late,  # half the jobs finish on main, and push-sweep publishes their rows
    "L2": _forget_the_pin,  # on an agentic config, where push-sweep's trigger does not fire
    "L3": _have_the_pin_rejected,
    "L4": _edit_an_old_entry,
    "L5": _push_past_the_pr,
    "L6": _start_no_run,
    "L6-unrecorded": _record_no_merge,
    "L7": _skip_the_run,
    "L8": _breaking("Upload changelog artifact"),
    "L9": _breaking("Trigger database ingest", "Trigger agentic database ingest"),
    "L10": _lose_the_dispatch,
    "L11": _breaking("Ingest results to DB"),
    "L12": _pin_a_worse_sweep,
    "L13": _skip_rows,
    "L13-some": _skip_some_rows,
}
# After these the app stays broken until `world.mend_app()`.
APP_BUGS: dict[str, Bug] = {
    "L11-bug": "fails",
    "L13-bug": "skips-rows",
    "L13-some-bug": "skips-some-rows",
    "L13-evals": "drops-evals",
    "L13-traces": "drops-traces",
    "L13-zeroes": "zeroes-values",
}
# The counter of `Faults` behind each cause. A repeated ingest repairs these.
INGEST_FAULTS = {
    "L11-pending": "failed_writes",
    "L11-timeout": "ingest_timeouts",
    "L13-pending": "unreadable_files",
    "L13-one-row": "skipped_rows",
    "L13-one-eval": "dropped_evals",
    "L13-one-trace": "dropped_traces",
    "L13-one-value": "altered_values",
}
# These lose an ingest only where the merge is pinned by trailers.
TRAILER_CAUSES: dict[str, Mishap] = {
    "L15": _merge_with_trailers("* Update the config"),
    "L16": _merge_with_trailers("Reuse-Run-Id: {run}\nReuse-Head-Sha: {head}"),
    "L17": _merge_with_trailers(
        "Reuse-Run-Id: {run}\nReuse-Run-Attempt: 1\nReuse-Head-Sha: {base}"
    ),
    "L17-rerun": _rerun_during_the_merge,
}
ALL_CAUSES: dict[str, Mishap] = {
    **CAUSES,
    **TRAILER_CAUSES,
    **{cause: _meeting(bug) for cause, bug in APP_BUGS.items()},
    **{cause: _inject_fault_once(fault) for cause, fault in INGEST_FAULTS.items()},
    "L11-migration": _merge_with_unapplied_migration,  # older versions of the app migrate unasked
    "L6-queued": _leave_the_run_queued,
    "L10-queued": _leave_the_app_queued,
    "L10-staging": _ingest_into_staging,
    "L12-foreign": _pin_another_prs_sweep,
    "L18": _breaking("Validate reused video coverage"),  # needs a video config
}
