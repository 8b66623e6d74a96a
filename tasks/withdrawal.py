"""Taking a run off the dashboard: the forecast, the purge PR, and the proof."""

import re
from collections.abc import Iterator, Sequence

from reingest.consent import Consent
from reingest.curves.after_purge import CurveAfterPurge, foretell
from reingest.curves.corrections import OVERRIDES, Corrections, listing_of_whole_run
from reingest.curves.purge_forecast import Forecast
from reingest.curves.purge_proof import APPLIED_WITHIN, SECONDS_TO_REFRESH, prove_purge
from reingest.curves.purge_prs import PurgePr, branch_of, merged_since, purge_prs_of
from reingest.curves.reading import read_dashboard
from reingest.curves.stored import read_whole_run
from reingest.errors import BadInput
from reingest.findings import Finding, Outcome
from reingest.findings import withdrawal as kinds
from reingest.github.models import PullRequest
from reingest.host import Notice
from reingest.scan import survey
from reingest.scan.report import WrongCurve
from reingest.services import Services
from reingest.target import RunId, parse_target
from reingest.text import count, one_line
from reingest.withdrawal import pages, pull_request
from reingest.withdrawal.purge_list import purge_line, with_line
from reingest.withdrawal.report import Withdrawal, WithdrawalReport, WithdrawalRequest
from reingest.withdrawal.source import PURGES_ARE_RECALLED_FOR, Source, find_source
from tasks.runtime.task import task

DAYS = 90  # as far as a scan looks back
SECONDS_BETWEEN_LOOKS = 30  # since each look asks the dashboard for every model
_CURVE = re.compile(r"[\w.-]+( [\w./-]+){4,7}")
_RUN_ID = re.compile(r"[1-9][0-9]{9,18}")  # too long for a PR, and as a scan prints it
_NOT_DUE = ("reverted-on-show", "stray-on-show")


@task
def find_source_run(services: Services, request: WithdrawalRequest) -> Source:
    """Finds the run that a PR, a run or the name of a wrong curve stands for."""
    text = one_line(request.target)
    if _CURVE.fullmatch(text):
        return _source_of_curve(services, text.lower())
    target = RunId(int(text)) if _RUN_ID.fullmatch(text) else parse_target(text, services.settings)
    return find_source(services, services.mirror.fetch_base(), target)


@task
def plan_withdrawal(
    services: Services, request: WithdrawalRequest, source: Source, consent: Consent
) -> Withdrawal:
    """Finds how far the withdrawal has come, and foretells the curves. It only reads."""
    run, report = source.run, WithdrawalReport(run=source.run, pr=source.pr)
    if run is None:
        return _nothing_stored(report)
    report.run_url, today = services.settings.run_url(run), services.pace.now().date()
    earlier = purge_prs_of(services.app, run)  # first, so that a merge meanwhile shows in the list
    overrides = services.app.file(OVERRIDES) or b""
    if line := listing_of_whole_run(overrides, run):
        report.line, report.outcome = line, Outcome.WAITING
        merged = next((each for each in reversed(earlier) if each.pull.merged_at), None)
        forecast = (merged and merged.forecast) or Forecast(run=run, made_on=today, curves={})
        return _with_pr(Withdrawal(report, forecast, is_listed=True), merged)

    foretell(reading := read_dashboard(services), read_whole_run(reading, run))
    services.pace.pause(SECONDS_TO_REFRESH)  # the first replies can be old ones
    stored = read_whole_run(reading := reading.again(), run)
    if stored.is_empty:
        return _nothing_stored(report)
    curves = foretell(reading, stored)
    report.points, report.evals = len(stored.points), len(stored.evals)
    report.curves = [curve.summary for curve in curves]
    report.line = purge_line(run, today, request.reason)
    forecast = Forecast.of(run, source.pr, today, report.curves)

    still_open = earlier[-1] if earlier and earlier[-1].pull.is_open else None
    branch = branch_of(run, len(earlier) - bool(still_open))
    withdrawal = _with_pr(Withdrawal(report, forecast, branch), still_open)
    report.findings = list(_review_curves(services, run, curves))
    if still_open and still_open.forecast and still_open.forecast.curves == forecast.curves:
        report.findings = [finding.as_warning() for finding in report.findings]
        _await_merge(report, still_open.pull)
        return withdrawal
    if still_open:
        report.findings.append(kinds.FORECAST_CHANGED())
    else:
        report.findings += _obstacles(services, run, report.line, overrides, earlier)
    report.accepted = sorted(consent.waivers(report.findings))
    report.outcome = Outcome.STOPPED if consent.stops(report.findings) else Outcome.PLANNED
    services.host.show("plan", pages.plan_page(report))
    return withdrawal


@task
def commit_purge(services: Services, withdrawal: Withdrawal) -> None:
    """Adds the run to the purge list, on a branch of the app."""
    report = withdrawal.report
    assert report.run is not None
    services.app.refuse_old_name("app_repo")
    services.app.require_permission("open pull requests")
    pull_request.commit_line(services.app, withdrawal.branch, report.run, report.line)


@task
def open_purge_pr(services: Services, withdrawal: Withdrawal) -> None:
    """Opens the purge PR, or brings its forecast up to date, and asks people to merge it."""
    report, forecast = withdrawal.report, withdrawal.forecast
    assert forecast is not None
    report.findings = [each for each in report.findings if each.id != kinds.FORECAST_CHANGED.id]
    body = pages.pull_body(report, forecast)
    pull = pull_request.open_or_update(services.app, withdrawal.branch, body, forecast)
    _await_merge(report, pull)
    services.host.progress("The purge PR waits for a person to merge it", pull.html_url)
    subject, links = f"The purge of run {report.run} waits", (("Its PR", pull.html_url),)
    services.host.notify(Notice(f"purge pr {pull.number}", subject, (report.line,), links))


@task
def prove_withdrawal(services: Services, withdrawal: Withdrawal, *, wait: bool = True) -> None:
    """Waits for the app to apply a merged purge, and holds the curves to the forecast."""
    report, forecast, ours = withdrawal.report, withdrawal.forecast, withdrawal.purge_pr
    assert forecast is not None
    for _ in services.pace.polls(APPLIED_WITHIN):
        ending = prove_purge(services, forecast, ours.pull.merged_at if ours else None)
        if ending.outcome != Outcome.WAITING or not wait:
            break
        services.host.progress("Waiting for the app to apply the purge", report.purge_pr_url)
        services.pace.pause(SECONDS_BETWEEN_LOOKS)
    report.outcome, report.findings = ending.outcome, list(ending.findings)
    report.pr = report.pr or forecast.pr
    report.curves = forecast.summaries


def _source_of_curve(services: Services, name: str) -> Source:
    """A purge that is not proven yet comes first, or the run that it uncovers would be taken."""
    found = survey.scan(services, DAYS)
    since = services.pace.now() - PURGES_ARE_RECALLED_FOR
    purged = [f for _, f in merged_since(services.app, since) if name in f.curves]
    unproven = {each.run for each in found.withdrawals if each.outcome != Outcome.WITHDRAWN}
    sources = [Source(each.run, each.pr) for each in purged if each.run in unproven]
    sources += [Source(each.run, each.pr) for each in found.wrong_curves if each.curve == name]
    sources += [Source(each.run, each.pr) for each in purged]
    if not sources:
        why = found.curves_unknown or "`reingest scan` lists those that are"
        raise BadInput(f"'{name}' is not known to be a wrong curve: {why}")
    return sources[0]


def _review_curves(
    services: Services, run: int, curves: Sequence[CurveAfterPurge]
) -> Iterator[Finding]:
    changed = {each.curve: each.after for each in curves if each.summary.effect != "unchanged"}
    now, then = survey.wrong_around_purge(services, DAYS, run, changed) if changed else ([], [])
    should_go = any(each.run == run and each.problem in _NOT_DUE for each in now)
    regained = [
        f"{each.curve}: {count(each.brought_back_by_appending, 'point')} would come back"
        for each in curves
        if each.brought_back_by_appending
    ]
    if regained and not should_go:
        yield kinds.APPEND_ONLY_INSTEAD(evidence=regained)
    if uncovered := [each for each in then if not _is_on_show_already(each, now)]:
        yield kinds.UNCOVERS_WRONG_CURVE(evidence=[f"{w.curve}: {w.summary}" for w in uncovered])
    if reasons := [f"{c.curve}: {reason}" for c in curves for reason in c.uncertainties]:
        yield kinds.FORECAST_UNCERTAIN(evidence=reasons)
    if gone := [spot for each in curves for spot in each.nowhere_else]:
        message = f"{count(len(gone), 'point')} of run {run} would exist nowhere else."
        yield kinds.POINTS_NOWHERE_ELSE(
            message, [f"{s.curve}: {s.identity.placement}" for s in gone]
        )


def _is_on_show_already(wrong: WrongCurve, now: Sequence[WrongCurve]) -> bool:
    return any((w.curve, w.run, w.problem) == (wrong.curve, wrong.run, wrong.problem) for w in now)


def _obstacles(
    services: Services, run: int, line: str, overrides: bytes, earlier: Sequence[PurgePr]
) -> Iterator[Finding]:
    if earlier:
        yield kinds.PURGE_DECLINED(evidence=[earlier[-1].pull.html_url])
    if with_line(overrides, line) is None:
        yield kinds.PURGE_LIST_UNKNOWN(evidence=[line])
    elif path := Corrections(services.app.file).file_that_corrects(run):
        yield kinds.RUN_HAS_CORRECTIONS(evidence=[path])


def _nothing_stored(report: WithdrawalReport) -> Withdrawal:
    report.outcome, report.findings = Outcome.STOPPED, [kinds.NOTHING_STORED()]
    return Withdrawal(report)


def _with_pr(withdrawal: Withdrawal, purge_pr: PurgePr | None) -> Withdrawal:
    if purge_pr:
        withdrawal.purge_pr, report = purge_pr, withdrawal.report
        report.purge_pr, report.purge_pr_url = purge_pr.pull.number, purge_pr.pull.html_url
    return withdrawal


def _await_merge(report: WithdrawalReport, pull: PullRequest) -> None:
    report.outcome, report.purge_pr, report.purge_pr_url = (
        Outcome.WAITING,
        pull.number,
        pull.html_url,
    )
    report.findings.append(kinds.AWAITING_PURGE(f"{pull.html_url} waits for a person to merge it."))
