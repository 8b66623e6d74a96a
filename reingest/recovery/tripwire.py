"""If our own push or merge starts GPU jobs all the same, that run is cancelled, and no other.

`watch_merge` and `watch_unfinished` need nothing but GitHub's list of runs: no git, and no plan.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from reingest.diagnosis.trace import RUN_APPEARS
from reingest.errors import Failure, TryLater
from reingest.findings import Finding, Halt, Outcome
from reingest.findings.recovery import GPU_JOBS_STARTED, LABEL_STARTED_SWEEP, RUN_SLOW
from reingest.git.history import Commit, committed_at
from reingest.github.cancel import force_cancel
from reingest.github.models import Job, Run
from reingest.github.run_lists import PAGE
from reingest.ingest.app_runs import is_stuck
from reingest.merges.merge import Merge
from reingest.merges.recovery_prs import RecoveryPrs, is_our_title, original_of_branch
from reingest.recovery.branch import pusher_named, pusher_of
from reingest.recovery.outcomes import MergeSent
from reingest.services import Services
from reingest.text import count
from reingest.upstream.jobs import SETUP_JOB, gpu_jobs
from reingest.upstream.rules import detect

MERGE_RUN_TAKES = timedelta(minutes=10)
UNSURE_MERGE_SHOWS = timedelta(minutes=1)
_WATCHING = "Making sure that no sweep starts"
RUN_ENDS = timedelta(minutes=60)


def has_tripped(findings: Iterable[Finding]) -> bool:
    return any(finding.id in (GPU_JOBS_STARTED.id, RUN_SLOW.id) for finding in findings)


def sweep_runs(services: Services, runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if run.workflow == services.settings.sweep_workflow]


def run_of_our_push(services: Services, pusher: str | None, runs: Iterable[Run]) -> Run | None:
    """The pusher's first sweep run at a head. Later ones come from labels."""
    ours = ("pull_request", pusher)
    found = [run for run in sweep_runs(services, runs) if (run.event, run.actor) == ours]
    return min(found, key=lambda run: run.id, default=None)


def can_sweep(services: Services, merge: Merge) -> bool:
    return _sweeps_on_push(services, merge.commit)


def watch_merge(services: Services, sent: MergeSent) -> None:
    """Watches the run of the merge that we have just sent, for its first minutes."""
    if not _sweeps_on_push(services, sent.branch.main):
        return
    pace, start = services.pace, services.pace.now()
    appears = RUN_APPEARS if sent.sha else UNSURE_MERGE_SHOWS
    for _ in pace.polls(MERGE_RUN_TAKES, at_once=False):
        services.host.progress(_WATCHING)
        with suppress(TryLater):
            runs = [
                run
                for run in _newest_sweep_runs(services)
                if run.event == "push"
                and (run.head_sha == sent.sha or _recovery_merged_by(services, run) == sent.pr)
            ]
            for run in runs:
                if not run.completed:
                    watch(services, run)
            if all(run.completed for run in runs) and (
                runs or pace.has_passed(appears, since=start)
            ):
                return


def watch_unfinished(services: Services, open_pr: int | None) -> None:
    """Sees every unfinished run of any recovery to its end, after all else has failed.

    With a PR open we may just have pushed or merged, so a run that is still to appear counts too.
    """
    pace, start = services.pace, services.pace.now()
    unfinished: list[Run] = []
    for _ in pace.polls(RUN_ENDS):
        with suppress(TryLater):
            unfinished = our_unfinished_runs(services, open_pr)
            for run in unfinished:
                watch(services, run)
            unfinished = [run for run in unfinished if not is_stuck(services, run)]
        if not unfinished and (open_pr is None or pace.has_passed(RUN_APPEARS, since=start)):
            return
        services.host.progress(_WATCHING, unfinished[0].html_url if unfinished else "")
    raise Halt(Outcome.FAILED, RUN_SLOW(evidence=[run.html_url for run in unfinished]))


def our_unfinished_runs(services: Services, open_pr: int | None = None) -> list[Run]:
    """Returns the runs under way that the push or merge of any recovery has started."""
    running = (run for run in _newest_sweep_runs(services) if not run.completed)
    return [run for run in running if _is_our_doing(services, run, open_pr)]


def watch_attempts(services: Services, recovery_prs: RecoveryPrs) -> None:
    """Sees our runs to their end, also those of a recovery that died, or is about to stop."""
    heads = (services.mirror.fetch_commit(pull.head_sha) for pull in recovery_prs.ours)
    pushes = [head for head in heads if head is not None and pusher_of(head)]
    merges = [merge.commit for merge in recovery_prs.merges if can_sweep(services, merge)]
    for commit in (*merges, *pushes):
        _watch_to_the_end(services, commit)


def watch(services: Services, run: Run) -> None:
    if run.run_attempt > 1:  # a person has asked for it
        return
    jobs = services.github.actions.jobs(run)
    if not _is_sweeping(run, jobs):
        return
    ending = "It has already ended." if run.completed else _cancel(services, run)
    finding = GPU_JOBS_STARTED(
        f"Upstream started a sweep for our {'merge' if run.event == 'push' else 'push'}, "
        f"with {count(len(gpu_jobs(jobs)), 'GPU job')} so far. {ending}",
        [run.html_url],
    )
    raise Halt(Outcome.FAILED, finding)


def stop_for_others_sweep(services: Services, run: Run) -> None:
    """A label starts a sweep whatever is pinned. It may be meant, so it is left running."""
    if not run.completed and _is_sweeping(run, services.github.actions.jobs(run)):
        message = f"A label that {run.actor} changed has started a sweep on the recovery PR."
        raise Halt(Outcome.STOPPED, LABEL_STARTED_SWEEP(message, [run.html_url]))


def _sweeps_on_push(services: Services, commit: Commit) -> bool:
    return detect(commit, services.settings).generation.sweeps_on_push


def _newest_sweep_runs(services: Services) -> list[Run]:
    return list(islice(services.github.actions.runs(services.settings.sweep_workflow), PAGE))


def _recovery_merged_by(services: Services, run: Run) -> int | None:
    """Returns the PR that a run on the base branch is for, if it has a recovery's title."""
    subject = (run.commit_message or run.display_title).partition("\n")[0]
    number = re.search(r"\(#(\d{1,9})\)$", subject)
    is_on_base = (run.event, run.head_branch) == ("push", services.settings.base_branch)
    return int(number[1]) if is_on_base and number and is_our_title(subject) else None


def _is_our_doing(services: Services, run: Run, open_pr: int | None) -> bool:
    github = services.github
    if run.run_attempt > 1:
        return False
    if number := _recovery_merged_by(services, run):  # a person may give their own PR that title
        pull = None if number == open_pr else github.pulls.find(number)
        return number == open_pr or bool(pull and original_of_branch(pull.head_branch))
    pusher = pusher_named(run.committer_email, run.commit_message)
    if run.actor != pusher or not original_of_branch(run.head_branch):
        return False
    at_head = github.actions.runs(services.settings.sweep_workflow, head_sha=run.head_sha)
    first = run_of_our_push(services, pusher, at_head)
    return first is not None and first.id == run.id


def _is_sweeping(run: Run, jobs: list[Job]) -> bool:
    """On a PR, `setup` runs only to plan a sweep, so that is caught before its first GPU job."""
    is_planning = any(
        job.name == SETUP_JOB and job.status != "queued" and job.conclusion != "skipped"
        for job in jobs
    )
    return bool(gpu_jobs(jobs)) or (is_planning and run.event == "pull_request")


def _watch_to_the_end(services: Services, commit: Commit) -> None:
    workflow = services.settings.sweep_workflow
    for _ in services.pace.polls(RUN_ENDS):
        runs = services.github.actions.runs_at(str(commit.id), committed_at(commit), workflow)
        of_merge = next((run for run in runs if run.event == "push"), None)
        run = of_merge or run_of_our_push(services, pusher_of(commit), runs)
        if run is None:
            if services.pace.has_passed(RUN_APPEARS, since=committed_at(commit)):
                return
        elif run.completed or run.run_attempt > 1:
            return
        else:
            watch(services, run)
            if is_stuck(services, run):  # it may never end. Each scheduled scan looks at it again
                return
        services.host.progress(_WATCHING, run.html_url if run else "")
    message = f"The run for our commit {commit.short_id} has not ended, and may yet start a sweep."
    raise Halt(Outcome.FAILED, RUN_SLOW(message))


def _cancel(services: Services, run: Run) -> str:
    try:
        if force_cancel(services.github, run.id):
            return "It has been force-cancelled."
    except Failure as failure:
        return f"CANCEL IT NOW, as we could not: {failure}."
    return "CANCEL IT NOW: we asked GitHub to, but have not seen it end."
