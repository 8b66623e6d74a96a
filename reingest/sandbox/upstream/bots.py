"""Upstream's small workflows: the linter, and the reaction to a pin."""

from reingest.sandbox.github.actions import Step, StepFailed
from reingest.sandbox.github.model import BOT, REPO, Comment, Event, PullRequest
from reingest.sandbox.github.runs import Process, Run, Workflow
from reingest.sandbox.state import State
from reingest.sandbox.upstream import reuse

LINT = Workflow(REPO, "lint.yml", "Lint")
ACKNOWLEDGE = Workflow(REPO, "reuse-sweep-comment.yml", "Reuse Sweep Comment")


def on_event(state: State, event: Event) -> None:
    pr, comment = event.pr, event.comment
    if pr and event.action in ("opened", "synchronize", "reopened"):
        # Green well before the sweep's gates show up, to tempt a client into merging early.
        _one_step(state, LINT, event, "lint", Step("Run linters"))
    elif pr and comment and state.mix.validates_pins and reuse.command_in(comment, state.mix):
        step = Step("React to the command", lambda: _acknowledge(state, pr, comment))
        _one_step(state, ACKNOWLEDGE, event, "acknowledge", step)


def _one_step(state: State, workflow: Workflow, event: Event, job: str, step: Step) -> Run:
    def script(run: Run) -> Process:
        yield from state.actions.job(run, job, 3, [step])

    return state.actions.start(workflow, event, event.pr.title if event.pr else job, script)


def _acknowledge(state: State, pr: PullRequest, comment: Comment) -> None:
    command = reuse.command_in(comment, state.mix)
    comment.bot_reaction = "-1" if command else None
    if command is None or not reuse.is_authorized(comment.author, state.mix):
        return
    try:
        source = reuse.source_for(state, state.mix, pr, command)
    except StepFailed:
        return
    comment.bot_reaction = "+1"
    marker = f"<!-- reuse-outside-pr request={comment.id} run={source.id} -->"
    if not reuse.is_in(state, source, pr) and all(marker not in c.body for c in pr.comments):
        state.hub.comment(pr, f"{marker}\nRun {source.id} tested a commit outside this PR.", BOT)
