"""The rules that make a run fit to be published for a PR (S4 and S5).

A rule returns its findings, so an empty list means that the run passes.
"""

from collections.abc import Iterable, Mapping

from reingest.errors import Unreadable
from reingest.findings import Finding
from reingest.findings.merges import BENCHMARKS_SKIPPED
from reingest.findings.sources import (
    SOURCE_COMMIT_GONE,
    SOURCE_EVALS_ONLY,
    SOURCE_FOREIGN,
    SOURCE_LACKS_EVALS,
    SOURCE_NOT_A_SWEEP,
    SOURCE_NOT_PINNED,
    SOURCE_NOT_REUSABLE,
    SOURCE_NOT_SUCCESSFUL,
    SOURCE_PARTIAL,
    SOURCE_REBASED,
    SOURCE_RUNNING,
    SOURCE_SHORTENED,
    SOURCE_UNRELATED,
)
from reingest.findings.videos import VIDEOS_INCOMPLETE
from reingest.git.history import Commit, History
from reingest.github.models import Artifact, LabelEvent, PullRequest, Run
from reingest.merges.ingest_scope import IngestScope
from reingest.results.coverage import Coverage
from reingest.results.inspection import Results
from reingest.services import Services
from reingest.settings import Settings
from reingest.sources.fork_identity import find_source_identity, find_tested_commit
from reingest.upstream.forks import ForkTarget, fork_run_target
from reingest.upstream.labels import FORBID_REUSE, SHORT_RUN_LABEL
from reingest.upstream.pins import Pin


def is_a_pr_sweep(run: Run, settings: Settings) -> list[Finding]:
    if (run.event, run.workflow) == ("pull_request", settings.sweep_workflow):
        return []
    message = f"Run {run.id} is a {run.event} run of {run.workflow}, not a PR's sweep."
    return [SOURCE_NOT_A_SWEEP(message)]


def has_finished(run: Run) -> list[Finding]:
    if run.completed:
        return []
    message = f"Run {run.id} is still running, and its results may change."
    return [SOURCE_RUNNING(message, [run.html_url])]


def ended_well_enough(run: Run, pr: int, *, named: bool) -> list[Finding]:
    """S4: checks how the run ended.

    A failed run publishes only its finished points, so only a person may choose it.
    """
    if run.conclusion == "success":
        return []
    message = f"Run {run.id} has results, but ended as {run.conclusion}."
    if run.conclusion not in ("failure", "cancelled"):
        return [SOURCE_NOT_REUSABLE(f"{message} Upstream will not reuse it.")]
    if named:
        return [SOURCE_PARTIAL(message)]
    remedy = f"To publish its finished points, name it: reingest recover {pr} {run.id}"
    return [SOURCE_NOT_SUCCESSFUL(message, [run.html_url], remedy=remedy)]


def tested_the_pr(
    run: Run,
    tested: Commit | None,
    pull: PullRequest,
    history: History,
    base: str,
    fork: ForkTarget | None,
) -> list[Finding]:
    """S5: checks that the run tested this PR, since upstream would publish any pinned run."""
    if tested is None:
        message = f"GitHub no longer has the commit that run {run.id} tested."
        return [SOURCE_COMMIT_GONE(message)]
    sha = str(tested.id)
    in_pr = history.find(pull.head_sha) is not None and history.contains(pull.head_sha, sha)
    if fork.pr == pull.number if fork else in_pr and not history.contains(base, sha):
        return []
    if not fork and ran_for(run, pull):
        return [
            SOURCE_REBASED(
                f"Run {run.id} swept this PR's branch, but a rebase has since dropped its commit.",
                [f"tested {sha}", f"merged {pull.head_sha}"],
            )
        ]
    message = f"Run {run.id} did not test PR {pull.number}."
    return [SOURCE_FOREIGN(message)]


def check_fork_sweep(
    services: Services, run: Run, fork: ForkTarget, artifacts: Iterable[Artifact], pull: PullRequest
) -> tuple[Commit | None, list[Finding]]:
    """Returns the commit that the fork sweep `run` tested, and why upstream would not reuse it."""
    identity, findings = None, []
    rejection = f"Upstream will not reuse run {run.id}, the sweep of a fork."
    try:
        identity = find_source_identity(services, fork, artifacts)
    except Unreadable as error:
        findings.append(SOURCE_NOT_REUSABLE(rejection, [str(error)]))
    if identity is None:
        if labels := sorted(FORBID_REUSE.intersection(pull.labels)):
            evidence = (
                f"it has no readable identity, and PR {pull.number} has the label {labels[0]}"
            )
            findings.append(SOURCE_NOT_REUSABLE(rejection, [evidence]))
    elif identity.agentx_fast:
        findings.append(SOURCE_SHORTENED(rejection, ["it recorded agentx-fast"]))
    elif identity.evals_only:
        findings.append(SOURCE_EVALS_ONLY(rejection, ["it recorded evals-only"]))
    return find_tested_commit(services, fork, identity), findings


def is_the_prs_sweep(services: Services, run_id: int, pull: PullRequest) -> bool:
    """Whether the run swept this PR. A deleted run counts, since it cannot be used anyway."""
    run = services.github.actions.run(run_id)
    fork = run and fork_run_target(run, services.settings)
    return fork.pr == pull.number if fork else run is None or ran_for(run, pull)


def is_on_branch(run: Run, pull: PullRequest) -> bool:
    """Whether the run is of the PR's branch, and not of a fork's branch of the same name."""
    return run.head_branch == pull.head_branch and pull.head_repo in ("", run.head_repo)


def ran_for(run: Run, pull: PullRequest) -> bool:
    """Whether the run is of the PR's branch and time. Branch names are used again."""
    is_late = pull.merged_at is not None and run.created_at > pull.merged_at
    in_time = run.head_sha == pull.head_sha if is_late else run.created_at >= pull.created_at
    return in_time and is_on_branch(run, pull)


def ran_at_full_length(run: Run, events: Iterable[LabelEvent]) -> list[Finding]:
    """Checks that the PR lacked the label `agentx-fast` at the time. The artifacts do not tell."""
    before = [e for e in events if e.label == SHORT_RUN_LABEL and e.created_at <= run.created_at]
    if not before or before[-1].event == "unlabeled":
        return []
    message = f"Run {run.id} ran under the label {SHORT_RUN_LABEL}, which shortens its jobs."
    return [SOURCE_SHORTENED(message)]


def has_what_the_entries_need(results: Results, scope: IngestScope) -> list[Finding]:
    if not (results.rows or results.evals or results.videos.bundles):
        return []  # the artifact rules have said so
    if scope.is_evals_only:
        if not results.evals:
            return [SOURCE_LACKS_EVALS("The entry is evals-only, but the run has no eval.")]
        if scope.points:
            message = "One entry is evals-only, so the app will skip every benchmark row."
            return [BENCHMARKS_SKIPPED(message)]
    elif scope.points and not results.rows:
        return [SOURCE_EVALS_ONLY("The run has no benchmark result, only evals or videos.")]
    return []


def has_the_videos(run: Run, results: Results, scope: IngestScope) -> list[Finding]:
    """Upstream checks this before it dispatches anything, so a failure would lose the rows too."""
    videos = results.videos
    faults = list(videos.faults)
    if not faults and videos.attempt != str(run.run_attempt):
        faults.append(f"its manifest is not that of attempt {run.run_attempt}")
    if not (scope.videos and faults):
        return []
    return [VIDEOS_INCOMPLETE(f"Upstream would refuse the videos of run {run.id}.", faults)]


def measured_the_configs(results: Results, coverage: Coverage) -> list[Finding]:
    if coverage.covered or not coverage.planned or not results.rows:
        return []
    message = "None of the run's results is for a point that the entries plan."
    return [SOURCE_UNRELATED(message)]


def was_not_passed_over(pin: Pin | None, passed_over: Mapping[int, str]) -> list[Finding]:
    """Warns if we chose another run than the pinned one, for which there may have been a reason."""
    if pin is None or pin.run_id not in passed_over:
        return []
    message = f"The PR had pinned another run, {pin.run_id}."
    return [SOURCE_NOT_PINNED(message, [pin.comment.html_url])]
