"""Choosing the sweep whose results are to be published."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from reingest.drift.judge import judge_drift
from reingest.findings import Finding, Halt, Outcome, blocking
from reingest.findings.drift import DRIFT_CHANGED
from reingest.findings.sources import (
    ARTIFACTS_EXPIRED,
    NO_SOURCE,
    SOURCE_NOT_SUCCESSFUL,
    SOURCE_RUNNING,
)
from reingest.git.history import Commit
from reingest.github.models import Artifact, PullRequest, Run
from reingest.merges.ingest_scope import IngestScope, entries_of_branch
from reingest.merges.lookup import require_run
from reingest.results.artifacts import has_results
from reingest.results.coverage import Coverage, measure_coverage
from reingest.results.inspection import Results
from reingest.services import Services
from reingest.sources import source_rules
from reingest.sources.attempts import read_attempt
from reingest.sources.downloads import download_results
from reingest.sources.uploads import expiry, has_lasting_results
from reingest.upstream.forks import fork_run_target
from reingest.upstream.rules import Rules, detect


@dataclass(frozen=True)
class Source:
    """A run that might be published, with the findings on it."""

    run: Run
    findings: list[Finding]
    artifacts: list[Artifact] = field(default_factory=list)
    commit: Commit | None = None  # what it tested
    results: Results | None = None
    coverage: Coverage | None = None

    @property
    def expires_at(self) -> datetime | None:
        return expiry(self.artifacts)

    @property
    def has_unwaivable_stop(self) -> bool:
        return any(not finding.waivable for finding in blocking(self.findings))

    @property
    def flaws(self) -> tuple[bool, int, int]:
        """A sort key that puts the better source first. A flawless one has only zeros."""
        missing = len(self.coverage.missing) if self.coverage else 0
        return self.has_unwaivable_stop, len(blocking(self.findings)), missing


@dataclass(frozen=True)
class Selection:
    source: Source
    passed_over: dict[int, str] = field(default_factory=dict)  # run id to reason


@dataclass(frozen=True)
class Sweeps:
    """The sweeps of one PR, judged for one merge of it (made, or yet to be made)."""

    services: Services
    pull: PullRequest
    scope: IngestScope
    rules: Rules
    base: str
    head: str
    download: Callable[[Services, Iterable[Artifact]], Results] = download_results

    @classmethod
    def of_merged(cls, services: Services, pull: PullRequest, scope: IngestScope) -> "Sweeps":
        merge, rules = scope.merge, detect(scope.main, services.settings)
        assert merge.base is not None
        return cls(services, pull, scope, rules, str(merge.base.id), merge.sha)

    def named(self, run_id: int, attempt: int | None = None) -> Selection:
        """Judges the run that a person chose, which may have failed or been cancelled."""
        run = require_run(self.services, run_id)
        return Selection(self._assess(run, named=True, attempt=attempt))

    def pinned(self, run_id: int) -> Selection:
        """Judges the run that our open PR pins.

        If it is not the best, a person must have named it.
        """
        with suppress(Halt):
            if (best := self.best()).source.run.id == run_id:
                return best
        return self.named(run_id)

    def as_published(self, run_id: int, attempt: int) -> Source:
        """Reads a run that is already on its way to the app, only to know which rows to expect."""
        run, artifacts = read_attempt(self.services, require_run(self.services, run_id), attempt)
        if not has_results(artifact.name for artifact in artifacts if not artifact.expired):
            return Source(run, [], artifacts)
        results = self.download(self.services, artifacts)
        coverage = measure_coverage(self.scope.points, results.rows)
        return Source(run, [], artifacts, results=results, coverage=coverage)

    def best(self) -> Selection:
        """Chooses the newest run without a flaw, or else the least flawed."""
        runs = list_sweeps(self.services, self.pull, self.rules)
        assessed = list(self._until_flawless(runs))
        usable = [source for source in assessed if source.results is not None]
        if not usable or any(_is_running(source) for source in assessed):
            raise Halt(Outcome.STOPPED, *self._why_none(assessed))
        chosen = min(usable, key=lambda source: source.flaws)
        reasons = {source.run.id: _reason(source) for source in assessed}
        older = "older than the chosen run"
        return Selection(
            chosen, {run.id: reasons.get(run.id) or older for run in runs if run != chosen.run}
        )

    def is_outdated(self, run_id: int, tested: str) -> bool:
        """Whether the PR changed what a run had measured at `tested`, and then swept that anew."""
        if tested in ("", self.pull.head_sha):
            return False
        uploads = self.services.github.actions.artifacts
        later = (
            run
            for run in list_sweeps(self.services, self.pull, self.rules)
            if run.id > run_id and run.conclusion == "success" and run.head_sha != tested
        )
        newest = next((r for r in later if has_results(each.name for each in uploads(r.id))), None)
        return bool(newest and self._has_changed(tested) and not self._has_changed(newest.head_sha))

    def _has_changed(self, tested: str) -> bool:
        commit = self.services.mirror.fetch_commit(tested)
        found = _check_drift(self.services, self, commit, has_more=False) if commit else []
        return any(finding.id == DRIFT_CHANGED.id for finding in found)

    def _until_flawless(self, runs: list[Run]) -> Iterator[Source]:
        for run in runs:
            source = self._assess(run, named=False)
            yield source
            if not any(source.flaws):
                return

    def _assess(self, run: Run, *, named: bool, attempt: int | None = None) -> Source:
        source = _judge_without_download(self.services, self, run, named, attempt)
        if source.has_unwaivable_stop or source.commit is None:
            return source
        try:
            results = self.download(self.services, source.artifacts)
        except Halt as unreadable:
            return replace(source, findings=[*source.findings, *unreadable.findings])
        coverage = measure_coverage(self.scope.points, results.rows)
        has_more = bool(coverage.outside) or not results.rows
        findings = [
            *source.findings,
            *results.findings,
            *source_rules.has_what_the_entries_need(results, self.scope),
            *source_rules.has_the_videos(source.run, results, self.scope),
            *source_rules.measured_the_configs(results, coverage),
            *coverage.findings,
            *_check_drift(self.services, self, source.commit, has_more=has_more),
        ]
        return replace(source, findings=findings, results=results, coverage=coverage)

    def _why_none(self, assessed: list[Source]) -> list[Finding]:
        """Explains why no run can be used, if possible by a run that has or had results."""
        for wanted in (SOURCE_RUNNING.id, SOURCE_NOT_SUCCESSFUL.id, ARTIFACTS_EXPIRED.id):
            for source in assessed:
                if [finding.id for finding in blocking(source.findings)][:1] == [wanted]:
                    return blocking(source.findings)
        finding = NO_SOURCE(
            f"PR {self.pull.number} has no sweep whose results can be reused.",
            [f"run {source.run.id}: {_reason(source)}" for source in assessed],
        )
        return [finding]


def list_sweeps(services: Services, pull: PullRequest, rules: Rules) -> list[Run]:
    """Lists the PR's sweep runs, newest first."""
    settings, actions = services.settings, services.github.actions
    listed = actions.runs(settings.sweep_workflow, event="pull_request", branch=pull.head_branch)
    # A label event leaves a run that was skipped whole.
    ours = [r for r in listed if source_rules.is_on_branch(r, pull) and r.conclusion != "skipped"]
    runs = [run for run in ours if source_rules.ran_for(run, pull)]
    earlier = [run for run in ours if run.created_at < pull.created_at]
    if earlier and _takes_over_from_closed_prs(services, pull):
        runs += earlier
    if pull.head_repo.lower() != settings.repo.lower() and rules.accepts_fork_runs:
        end = pull.merged_at or services.pace.now() + timedelta(minutes=1)
        dispatched = actions.runs_between(pull.created_at, end, settings.e2e_workflow)
        runs += [
            r for r in dispatched if (f := fork_run_target(r, settings)) and f.pr == pull.number
        ]
    return sorted(runs, key=lambda run: run.id, reverse=True)


def _takes_over_from_closed_prs(services: Services, pull: PullRequest) -> bool:
    """Whether the branch's earlier sweeps were for this PR's work, and not for a merged PR's."""
    pulls = services.github.pulls.from_branch(pull.head_branch)
    return not any(other.merged_at for other in pulls if other.number < pull.number)


def _judge_without_download(
    services: Services, sweeps: Sweeps, run: Run, named: bool, attempt: int | None
) -> Source:
    """Applies the rules that need no artifact's content."""
    pull, settings = sweeps.pull, services.settings
    on_main = run.event == "push" and run.head_sha == sweeps.head
    fork = fork_run_target(run, settings) if sweeps.rules.accepts_fork_runs else None
    if not (on_main or fork) and (wrong := source_rules.is_a_pr_sweep(run, settings)):
        return Source(run, wrong)
    if running := source_rules.has_finished(run):
        return Source(run, running)
    run, artifacts = read_attempt(services, run, attempt)
    findings = has_lasting_results(run, artifacts, services.pace.now())
    if blocking(findings):
        return Source(run, findings, artifacts)
    mirror = services.mirror
    mirror.fetch_commit(pull.head_sha)
    if fork:
        commit, rejections = source_rules.check_fork_sweep(services, run, fork, artifacts, pull)
        findings += rejections
    else:
        commit = mirror.fetch_commit(run.head_sha)
    if not on_main:
        findings += source_rules.tested_the_pr(run, commit, pull, mirror.history, sweeps.base, fork)
    if sweeps.scope.agentic:
        events = services.github.pulls.label_events(pull.number)
        findings += source_rules.ran_at_full_length(run, events)
    findings += source_rules.ended_well_enough(run, pull.number, named=named)
    return Source(run, findings, artifacts, commit)


def _check_drift(
    services: Services, sweeps: Sweeps, tested: Commit, *, has_more: bool
) -> list[Finding]:
    """S6: checks that the run's numbers describe the code that was merged."""
    if str(tested.id) == sweeps.head:
        return []
    history, swept = services.mirror.history, sweeps.scope
    if has_more:  # the app also ingests the results of a config that the PR has since dropped
        then = entries_of_branch(history, history.commit(sweeps.base), tested, sweeps.pull.number)
        swept = replace(swept, entries=swept.entries + then)
    drift = judge_drift(
        history,
        base=sweeps.base,
        source=str(tested.id),
        head=sweeps.head,
        keys=swept.keys,
        scenario_types=swept.scenarios,
        main=str(swept.main.id),
    )
    return drift.findings


def _is_running(source: Source) -> bool:
    return any(finding.id == SOURCE_RUNNING.id for finding in source.findings)


def _reason(source: Source) -> str:
    if stops := blocking(source.findings):
        return " ".join([stops[0].message, *stops[0].evidence[:1]]).partition("\n")[0]
    return f"It has only {source.coverage}." if source.coverage and source.coverage.missing else ""
