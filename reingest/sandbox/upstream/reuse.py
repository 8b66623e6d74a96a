"""Upstream's reuse lookup: which earlier sweep, if any, a pull request is allowed to publish."""

import json
import re
from dataclasses import dataclass

from reingest.sandbox.github.actions import StepFailed
from reingest.sandbox.github.model import Account, Comment, PullRequest
from reingest.sandbox.github.runs import Run
from reingest.sandbox.state import State
from reingest.sandbox.upstream import videos
from reingest.sandbox.upstream.mixes import FORBID_REUSE, Mix

EARLY_COMMAND = re.compile(r"^\s*/reuse-sweep-run(?:\s+([0-9]+))?\s*$", re.M)
LATER_COMMAND = re.compile(
    r"^[ \t]*(?:/reuse-sweep-run|/use(?=[ \t]+[0-9]))(?:[ \t]+([0-9]+))?[ \t\r]*$", re.M
)
TRAILER_VALUES = {
    "reuse-run-id": "[1-9][0-9]*",
    "reuse-run-attempt": "[1-9][0-9]*",
    "reuse-head-sha": "[0-9a-f]{40}",
}


@dataclass(frozen=True)
class Command:
    run_id: int | None


@dataclass(frozen=True)
class Lookup:
    reason: str
    pr: PullRequest | None = None
    source: Run | None = None

    def printed(self) -> str:
        source = self.source
        outputs = {
            "reuse-enabled": "true" if source else "false",
            "skip-pr-sweep": "false",
            "reuse-source-run-id": source.id if source else "",
            "reuse-source-run-attempt": source.attempt if source else "",
            "reuse-source-head-sha": source.event.sha if source else "",
            "reuse-source-pr-number": self.pr.number if self.pr else "",
            "reuse-source-run-url": source.url if source else "",
            "reuse-reason": self.reason,
        }
        return json.dumps({name: str(value) for name, value in outputs.items()}, indent=2)


def command_in(comment: Comment, mix: Mix) -> Command | None:
    ids = (LATER_COMMAND if mix.validates_pins else EARLY_COMMAND).findall(comment.body)
    return Command(int(ids[-1]) if ids[-1] else None) if ids else None


def is_authorized(author: Account, mix: Mix) -> bool:
    if mix.judges_by_permission:
        return author.can_write
    return author.association(viewer=None) in ("OWNER", "MEMBER", "COLLABORATOR")


def standing_command(pr: PullRequest, mix: Mix) -> Command | None:
    """The newest authorized one. Any other is passed over in silence."""
    authorized = (comment for comment in pr.comments[::-1] if is_authorized(comment.author, mix))
    return next(filter(None, (command_in(comment, mix) for comment in authorized)), None)


def look_up(state: State, mix: Mix, sha: str) -> Lookup:
    """What a push to main reuses. It asks once which PR the commit came from."""
    pulls = state.hub.pulls_with(sha)
    if not pulls:
        return Lookup("the commit maps to no PR")
    pr = pulls[0]
    if mix.pins_by_trailers:
        return _look_up_trailers(state, mix, pr, state.store.get(sha).message)
    command = standing_command(pr, mix)
    if command is None:
        return Lookup(f"PR #{pr.number} has no authorized reuse command", pr)
    if mix.needs_label and not mix.full_sweep_labels & set(pr.labels):
        labels = ", ".join(sorted(mix.full_sweep_labels))
        raise StepFailed(f"PR #{pr.number} asks for reuse but is missing any of: {labels}")
    return Lookup(f"PR #{pr.number} asked for reuse", pr, source_for(state, mix, pr, command))


def format_trailers(state: State, pr: PullRequest) -> str:
    """Return the trailers for the run that the standing command of `pr` selects, or ""."""
    command = standing_command(pr, state.mix) if state.mix.pins_by_trailers else None
    if command is None:
        return ""
    run_id = command.run_id or _newest_source(state, pr).id
    attempt = state.actions.runs[run_id].attempt if run_id in state.actions.runs else 1
    return f"Reuse-Run-Id: {run_id}\nReuse-Run-Attempt: {attempt}\nReuse-Head-Sha: {pr.head}"


def _look_up_trailers(state: State, mix: Mix, pr: PullRequest, message: str) -> Lookup:
    trailers = []
    for line in message.split("\n")[1:]:
        key, colon, value = line.partition(":")
        if colon and key.lower() in TRAILER_VALUES and len(value.split()) == 1:
            trailers.append((key.lower(), value.strip()))
    if not trailers:
        return Lookup(f"the merge commit of PR #{pr.number} has no trailers", pr)
    is_complete = sorted(key for key, _ in trailers) == sorted(TRAILER_VALUES)
    if not is_complete or not all(re.fullmatch(TRAILER_VALUES[k], value) for k, value in trailers):
        raise StepFailed("A trailer is missing, repeated or malformed")
    run_id, attempt, head = map(dict(trailers).__getitem__, TRAILER_VALUES)
    if head != pr.head:
        raise StepFailed(f"The trailers name head {head}, and the PR's head is {pr.head}")
    source = source_for(state, mix, pr, Command(int(run_id)))
    if source.attempt != int(attempt):
        raise StepFailed(f"The trailers name attempt {attempt}, and the run is at {source.attempt}")
    return Lookup(f"PR #{pr.number} pins run {source.id}", pr, source)


def source_for(state: State, mix: Mix, pr: PullRequest, command: Command) -> Run:
    if forbidden := [label for label in pr.labels if label in FORBID_REUSE]:
        raise StepFailed(f"PR #{pr.number} has the reuse-incompatible label {forbidden[0]}")
    if command.run_id is None:
        return _newest_source(state, pr)
    run = state.actions.runs.get(command.run_id)
    if run is None:
        raise StepFailed(f"HTTP 404 for run {command.run_id}")
    if flaw := _flaw(state, run, ("success", "failure", "cancelled")):
        raise StepFailed(f"Run {run.id} {flaw}")
    if mix.needs_carrier and not is_in(state, run, pr):
        raise StepFailed(f"Run {run.id} head {run.event.sha} is not in PR #{pr.number}")
    return run


def is_in(state: State, run: Run, pr: PullRequest) -> bool:
    return run.event.sha in state.hub.listed_commits(pr)


def _newest_source(state: State, pr: PullRequest) -> Run:
    for run in reversed(state.actions.runs.values()):
        if run.branch == pr.branch and not _flaw(state, run, ("success",)):  # noqa: SIM102
            if is_in(state, run, pr):
                return run
    raise StepFailed(f"PR #{pr.number} has no successful sweep run with results")


def _flaw(state: State, run: Run, conclusions: tuple[str, ...]) -> str | None:
    if run.event.name != "pull_request" or run.workflow.file != "run-sweep.yml":
        return "is not a pull_request run of run-sweep.yml"
    if run.status != "completed":
        return "is not completed"
    if run.conclusion not in conclusions:
        return f"has conclusion {run.conclusion}"
    results = ("results_bmk", "eval_results_all", "bmk_agentic_")
    kept = run.kept(state.now)
    has_videos = videos.MANIFEST in kept and videos.bundles(state, run)
    if not (has_videos or any(name.startswith(results) for name in kept)):
        return "has no benchmark, eval or agentic artifacts"
    return None
