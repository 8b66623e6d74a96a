"""Checking an open PR before it is merged. These tasks only read."""

from reingest.errors import BadInput
from reingest.findings import Halt, blocking
from reingest.findings.merges import NOTHING_OWED
from reingest.git.history import Commit
from reingest.github.models import PullRequest
from reingest.merges.lookup import require_pull
from reingest.merges.trial_merge import TrialMerge, make_trial_merge
from reingest.preflight import watch
from reingest.preflight.forecast import forecast
from reingest.preflight.pages import preflight_page
from reingest.preflight.report import PreflightReport, Sweep
from reingest.preflight.stack import Stack, find_stack
from reingest.preflight.verdict import MergeReadiness, judge_merge
from reingest.services import Services
from reingest.sources.selection import Source
from reingest.target import parse_pr
from tasks.runtime.task import task


def check_pr(
    services: Services,
    pull: PullRequest,
    main: Commit,
    accepted: frozenset[str] = frozenset(),
) -> PreflightReport:
    """Runs the tasks that say what a PR's sweep does, and whether its merge would publish it."""
    result = PreflightReport(
        pr=pull.number,
        title=pull.title,
        url=pull.html_url,
        head=pull.head_sha,
        labels=list(pull.labels),
        accepted=sorted(accepted),
    )
    if pull.base_branch != services.settings.base_branch:
        message = f"No ingest is due: only merges into {services.settings.base_branch} have one."
        result.outcome, result.findings = "nothing-owed", [NOTHING_OWED(message)]
        return result
    try:
        trial = try_merge_locally(services, pull, main)
    except Halt as unrecognised:
        result.outcome, result.findings = "stopped", list(unrecognised.findings)
        return result
    stack = find_parent_pr(services, trial)
    if stack and stack.base:  # upstream plans its sweep as if the parent were merged
        trial = try_merge_locally(services, pull, stack.base)
    verdict = judge_pr(services, trial, accepted)
    result.generation, result.conflicts = trial.rules.generation.name, trial.conflicts
    result.sweep = forecast_sweep(services, trial, verdict, stack)
    result.findings = [*(stack.findings if stack else ()), *verdict.findings]
    result.comment, result.curves = verdict.comment, verdict.curves
    result.pin_url = verdict.pin.comment.html_url if verdict.pin else ""
    if verdict.source:
        result.source_run, result.source = verdict.source.run.id, _describe(verdict.source)
        result.expires_at = verdict.source.expires_at
    if verdict.nothing_owed:
        result.outcome = "nothing-owed"
    elif blocking(result.findings, accepted):
        result.outcome = "stopped"
    return result


@task
def find_open_pr(services: Services, pasted: str) -> PullRequest:
    """Finds the PR that a pasted number or URL stands for. It must be open."""
    number = parse_pr(pasted, services.settings)
    pull = require_pull(services, number)
    if pull.merged_at:
        raise BadInput(f"PR {number} is merged; `reingest plan {number}` checks its ingest")
    if not pull.is_open:
        raise BadInput(f"PR {number} is closed")
    return pull


@task
def find_prs_near_merge(services: Services) -> list[PullRequest]:
    """Lists the open PRs that are approved, or set to merge by themselves."""
    return watch.near_their_merge(services)


@task
def try_merge_locally(services: Services, pull: PullRequest, main: Commit) -> TrialMerge:
    """Fetches the PR, and makes the commit that merging it would make."""
    return make_trial_merge(services, pull, main)


@task
def find_parent_pr(services: Services, trial: TrialMerge) -> Stack | None:
    """Finds the open PR whose curve this one appends to, if its entries name one."""
    return find_stack(services, trial)


@task
def judge_pr(services: Services, trial: TrialMerge, accepted: frozenset[str]) -> MergeReadiness:
    """Judges the PR's entries, labels and pinned run as upstream would at the merge."""
    return judge_merge(services, trial, accepted)


@task
def forecast_sweep(
    services: Services, trial: TrialMerge, readiness: MergeReadiness, stack: Stack | None
) -> Sweep:
    """Works out which GPU jobs a push or a label would start."""
    return forecast(trial, readiness, stack, services.settings)


@task
def show_preflight(services: Services, report: PreflightReport) -> None:
    """Keeps the report as a page of the run."""
    services.host.show(f"preflight-pr-{report.pr}", preflight_page(report))


@task
def announce_risks(services: Services, found: watch.WatchReport) -> None:
    """Tells the people on call of each PR that is at risk or could not be checked."""
    for notice in found.notices:
        services.host.notify(notice)
    services.host.show("prs-at-risk", watch.page(found))


def _describe(source: Source) -> str:
    facts = [f"run {source.run.id}", source.run.conclusion or source.run.status]
    if source.coverage and source.coverage.planned:
        facts.append(str(source.coverage))
    if source.expires_at:
        facts.append(f"expires on {source.expires_at:%Y-%m-%d}")
    return ", ".join(facts)
