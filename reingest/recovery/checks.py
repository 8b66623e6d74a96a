"""Waiting for the recovery PR's checks. An absent check has not passed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from reingest.diagnosis.trace import RUN_APPEARS
from reingest.findings import Halt, Outcome
from reingest.findings.recovery import CHECKS_FAILED, GATE_MISSING
from reingest.git.history import committed_at
from reingest.github.merge_policy import MergePolicy, is_sign_off
from reingest.github.models import PASSING, Check, PullRequest, Run
from reingest.recovery import tripwire
from reingest.recovery.branch import Branch, pusher_of
from reingest.services import Services
from reingest.upstream.changelog.entries import changelog_id
from reingest.upstream.jobs import GATE_JOBS, REUSE_GATE, SETUP_JOB


@dataclass(frozen=True)
class Checks:
    pending: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    never_reported: list[str] = field(default_factory=list)  # required, and long overdue
    gate: Run | None = None

    @property
    def have_passed(self) -> bool:
        """S14, for which there is no bypass."""
        return self.gate is not None and not self.pending and not self.failed

    @property
    def absent(self) -> list[str]:
        """The required checks that are not there. Unlike a sign-off, `--admin` passes none."""
        return [name for name in self.never_reported if not is_sign_off(name)]

    def gate_failed_before(self, moment: datetime) -> bool:
        return bool(self.gate and REUSE_GATE in self.failed and self.gate.created_at <= moment)


def read_checks(
    services: Services, pull: PullRequest, branch: Branch, policy: MergePolicy
) -> Checks:
    github, head = services.github, str(branch.tip.id)
    runs = github.actions.runs_at(head, committed_at(branch.tip))
    gate = tripwire.run_of_our_push(services, pusher_of(branch.tip), runs)
    if gate is None:
        return Checks()
    _watch(services, pull, gate, runs)
    # A workflow's run exists before its checks do, and changes less often while we wait.
    if running := [run.workflow for run in runs if not run.completed]:
        return Checks(pending=running, gate=gate)
    checks = _latest_of_each(github.checks(head))
    if not _kept_from_sweeping(checks):
        tripwire.watch(services, gate)
    missing = [name for name in policy.required_checks if name not in checks]
    late = [name for name in missing if _may_yet_report(services, name, gate.updated_at)]
    failed = {*_failed_gate_jobs(checks), *_failing(checks.values())}
    return Checks(
        pending=[name for name, check in checks.items() if not check.conclusion] + late,
        failed=sorted(failed or _failed_workflows(runs)),
        never_reported=[name for name in missing if name not in late],
        gate=gate,
    )


def _watch(services: Services, pull: PullRequest, gate: Run, runs: list[Run]) -> None:
    others = [run for run in tripwire.sweep_runs(services, runs) if run.id != gate.id]
    # Each look at the jobs takes quota, and only a label lets a PR sweep. One that was taken off
    # after our push has left a run of its own.
    if not gate.completed and (pull.labels or others):
        tripwire.watch(services, gate)
    for run in others:
        tripwire.stop_for_others_sweep(services, run)


def _kept_from_sweeping(checks: Mapping[str, Check]) -> bool:
    return SETUP_JOB in checks and checks[SETUP_JOB].conclusion == "skipped"


def _latest_of_each(checks: Iterable[Check]) -> dict[str, Check]:
    """Returns the latest check of each name, passing over those that a label event skipped.

    A status that has not passed counts, whatever a check run of the same name says.
    """
    ordered = sorted(checks, key=lambda check: (check.conclusion != "skipped", check.id))
    latest = {check.name: check for check in ordered}
    statuses = (check for check in ordered if not check.id and check.conclusion not in PASSING)
    return latest | {check.name: check for check in statuses}


def _failing(checks: Iterable[Check]) -> list[str]:
    return [check.name for check in checks if check.conclusion not in (*PASSING, "")]


def _failed_workflows(runs: Iterable[Run]) -> set[str]:
    """Checks miss a run that never started, and a job whose name another workflow also uses."""
    ordered = sorted(runs, key=lambda run: (run.conclusion != "skipped", run.id))
    latest = {(run.workflow, run.event): run for run in ordered}
    return {run.workflow for run in latest.values() if run.conclusion not in PASSING}


def _failed_gate_jobs(checks: Mapping[str, Check]) -> list[str]:
    """Lists the gate's jobs that are missing or were skipped, which counts as failing."""
    return [
        name for name in GATE_JOBS if name not in checks or checks[name].conclusion == "skipped"
    ]


def _may_yet_report(services: Services, name: str, since: datetime) -> bool:
    return not is_sign_off(name) and not services.pace.has_passed(RUN_APPEARS, since=since)


def has_moved(services: Services, pull: PullRequest, branch: Branch) -> bool:
    main, tip = services.mirror.fetch_with_base(pull.head_branch)
    if tip is None or tip.id != branch.tip.id or changelog_id(main) != changelog_id(branch.base):
        return True
    return not services.github.pulls.get(pull.number).is_open


def checks_failed(pull: PullRequest, checks: Checks) -> Halt:
    message = f"Checks have failed on PR {pull.number}, which stays open."
    evidence = [*checks.failed, f"{pull.html_url}/checks"]
    return Halt(Outcome.STOPPED, CHECKS_FAILED(message, evidence))


def gate_missing(pull: PullRequest) -> Halt:
    message = f"Our push to PR {pull.number} started no run of the reuse gate."
    return Halt(Outcome.FAILED, GATE_MISSING(message, [pull.html_url]))
