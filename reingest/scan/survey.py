"""The scan starts from what the base branch says is due, not from red runs: green runs lose
ingests, red ones may owe none, and some merges have no run."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import dropwhile
from typing import Any

from reingest.curves.reading import DashboardUnreadable
from reingest.curves.shown import Layer
from reingest.dashboard.curves import Curve
from reingest.deadlines import way_to_sweep_anew
from reingest.errors import BadInput, Failure, TryLater, Unreadable
from reingest.findings import Ending, Halt
from reingest.git.history import Commit, committed_at
from reingest.merges.ingest_scope import unless_empty
from reingest.merges.lookup import locate_merge
from reingest.merges.merge import Merge
from reingest.publications.expected import MergePublication, Publication
from reingest.publications.index import PublicationIndex
from reingest.scan.claims import Claims
from reingest.scan.examining import Examined, examine
from reingest.scan.listings import Listings
from reingest.scan.memory import Findings, read_signals, recall, remember
from reingest.scan.report import Incident, MergeVerdict, ScanReport, Undecided, WrongCurve
from reingest.scan.withdrawals import check_withdrawals
from reingest.scan.wrong_curves import find_wrong_curves, judge_purge
from reingest.services import Services
from reingest.settings import Settings
from reingest.sources.uploads import TIME_TO_INGEST
from reingest.target import Sha
from reingest.upstream.causes import Cause
from reingest.upstream.changelog.scope import subject

MAX_DOWNLOADS = 400  # to compare values, in one scan. They are cached, so the next one continues
_NOTHING_OWED = MergeVerdict(state="nothing-owed")
_NEVER = datetime.max.replace(tzinfo=UTC)


def scan(services: Services, days: int) -> ScanReport:
    """Judges every merge of the last days, and then every curve."""
    with services.github.holding_replies(), services.app.holding_replies():
        return _scan(services, days)


def _scan(services: Services, days: int) -> ScanReport:
    main = services.mirror.fetch_base()
    signals = read_signals(services, main)  # first, since GitHub's reply sets the clock
    now = services.pace.now()
    merges = _merges_since(services, main, now - timedelta(days=days))
    survey = _Survey(services, main, merges, now - timedelta(days=days))
    findings = recall(services, days, signals)
    if findings is None or not survey.still_agrees_with(findings):
        findings = survey.findings()
        remember(services, days, signals, findings)

    report = ScanReport(days=days, merges=len(merges))
    report.wrong_curves, report.curves_unknown = findings.wrong_curves, findings.curves_unknown
    report.withdrawals = findings.withdrawals
    claims = Claims(services, merges)
    for merge in merges:
        found = findings.verdicts[merge.sha]
        if found.dismissed:
            report.dismissed.append(found.dismissed)
        if found.state in ("healthy", "nothing-owed"):
            found = claims.still_at_work(merge) or found
        _enter(report, merge, found, services.settings)
    report.dismissed += [each for each in findings.dismissed_curves if each not in report.dismissed]
    for incident in report.incidents:
        _note_if_gone(incident, next(m for m in merges if m.sha == incident.merge), now)
        claims.add_open_pr(incident)
    report.incidents.sort(key=lambda incident: incident.expires_at or _NEVER)
    return report


def wrong_around_purge(
    services: Services, days: int, run: int, after: Mapping[Curve, list[Layer]]
) -> tuple[list[WrongCurve], list[WrongCurve]]:
    """Returns what a scan finds on these curves now, and what it would find after the purge."""
    with services.github.holding_replies(), services.app.holding_replies():
        main, since = services.mirror.fetch_base(), services.pace.now() - timedelta(days=days)
        survey = _Survey(services, main, _merges_since(services, main, since), since)
        for curve in after:
            for due in survey.index.expected.by_curve.get(curve, ()):
                if isinstance(due, MergePublication):
                    survey.verdict(due.merge)
        return judge_purge(survey.index, survey.examined, since.date(), run, after)


class _Survey:
    def __init__(
        self, services: Services, main: Commit, listed: Sequence[Merge], since: datetime
    ) -> None:
        self.services, self.main, self.listed, self.since = services, main, listed, since
        self.listings = Listings(services, since)
        self.examined: dict[Publication, Examined] = {}
        self.verdicts: dict[str, MergeVerdict] = {}

    def findings(self) -> Findings:
        findings = Findings(verdicts={merge.sha: self.verdict(merge) for merge in self.listed})
        try:
            findings.withdrawals = check_withdrawals(self.services, self.index.reading)
            findings.wrong_curves = find_wrong_curves(
                self.index,
                self.examined,
                self.since.date(),
                findings.dismissed_curves,
                findings.curve_probes,
            )
        except (DashboardUnreadable, Unreadable) as fault:
            findings.curves_unknown = str(fault)
        return findings

    def still_agrees_with(self, earlier: Findings) -> bool:
        """Judges again only the merges whose verdict can change with no sign."""
        return all(
            (found := earlier.verdicts.get(merge.sha))
            and (not found.is_passing or self.verdict(merge) == found)
            for merge in self.listed
        )

    def verdict(self, listed: Merge) -> MergeVerdict:
        if listed.sha not in self.verdicts:
            self.verdicts[listed.sha] = _unknown_on_failure(lambda: self._judge(listed.sha))
        return self.verdicts[listed.sha]

    @cached_property
    def index(self) -> PublicationIndex:
        """A rebase merge has put several commits on the branch. Its last one stands for all."""
        merges = {merge.sha: merge for merge in self.listed}
        for commit in (m for m in self.listed if m.pr is None and m.changelog.entries):
            whole = locate_merge(self.services, self.main, Sha(commit.sha)).merge
            if commit.sha in merges and whole.sha in merges and not commit.says_it_recovers:
                merges[whole.sha] = whole
                if whole.sha != commit.sha:
                    del merges[commit.sha]
        return PublicationIndex(
            self.services,
            self.main,
            [*merges.values()],
            self.since,
            find_pull=self.listings.find_pull,
            max_downloads=MAX_DOWNLOADS,
        )

    def _judge(self, sha: str) -> MergeVerdict:
        index, due = self.index, self.index.expected
        merge = due.listed(sha)
        if merge is None or merge.changelog.verdict == "nothing":
            return _NOTHING_OWED
        if not index.needs_own_ingest(merge):
            # A recovery is judged with its original, unless that is too old to be listed.
            old = (each for each in due.originals(merge) if due.listed(each.sha) is None)
            original = next(due.list_readable(old), None)
            if original is None or merge is not original.carriers[-1]:
                return _NOTHING_OWED
            merge = original.merge
        publication = due.publication(merge)
        if isinstance(publication, Ending) or isinstance(unless_empty(publication.scope), Ending):
            return _NOTHING_OWED
        if publication.later.reverted_by:
            return _NOTHING_OWED
        # Until it is known otherwise, its curves may lack its rows.
        self.examined[publication] = Examined(
            MergeVerdict(state="unknown"), lacking=publication.curves
        )
        self.examined[publication] = examine(index, publication, self.listings)
        return self.examined[publication].verdict


def _unknown_on_failure(judge: Callable[[], MergeVerdict]) -> MergeVerdict:
    try:
        return judge()
    except (Halt, Failure) as fault:
        # A bad token or an outage of GitHub's would be the answer for every merge.
        if isinstance(fault, BadInput | TryLater) and not isinstance(fault, Unreadable):
            raise
        return MergeVerdict(state="unknown", reason=str(fault))


def _merges_since(services: Services, main: Commit, since: datetime) -> list[Merge]:
    """Oldest first. A commit that was pushed long after it was made counts by its place."""
    # The first commit is no merge, whatever entries it brings.
    *commits, _ = services.mirror.history.first_parents(str(main.id))
    recent = dropwhile(lambda commit: committed_at(commit) < since, reversed(commits))
    return [Merge.of(commit, services.cache) for commit in recent]


def _enter(report: ScanReport, merge: Merge, found: MergeVerdict, settings: Settings) -> None:
    match found.state:
        case "healthy":
            report.healthy += 1
        case "nothing-owed":
            report.nothing_owed += not found.dismissed
        case "in-flight" | "unknown":
            undecided = report.unknown if found.state == "unknown" else report.in_flight
            undecided.append(Undecided(**_about(merge, merge.pr, settings), reason=found.reason))
        case state:
            cause = Cause.with_id(found.cause)
            incident = Incident(
                **_about(merge, found.pr, settings),
                cause=found.cause,
                summary=cause.summary if cause else "",
                state=state,
                expires_at=found.expires_at,
                facts=found.facts,
                merged_at=committed_at(merge.commit),
            )
            report.incidents.append(incident)


def _note_if_gone(incident: Incident, merge: Merge, now: datetime) -> None:
    """Gives the way to sweep anew to an incident whose results are gone, or about to go."""
    expiry = incident.expires_at
    is_gone = expiry - now < TIME_TO_INGEST if expiry else incident.pr is not None
    if is_gone and incident.state in ("lost", "unverified"):
        keys = dict.fromkeys(key for entry in merge.changelog.entries for key in entry.keys)
        incident.state = "no-source"
        incident.remedy = way_to_sweep_anew(list(keys), incident.pr or incident.merge)


def _about(merge: Merge, pr: int | None, settings: Settings) -> dict[str, Any]:
    url = settings.pull_url(pr) if pr else settings.commit_url(merge.sha)
    return {"pr": pr, "merge": merge.sha, "title": subject(merge.commit), "url": url}
