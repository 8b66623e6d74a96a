"""Answering the commands that need no plan, and finding the approvals that wait for a run."""

from dataclasses import dataclass, field
from datetime import timedelta

from reingest.git.history import committed_at
from reingest.github import commands
from reingest.github.commands import Command
from reingest.github.markers import marker_fields
from reingest.merges import dismissals, plan_comment
from reingest.merges.plan_comment import PlanComment
from reingest.merges.recovery_prs import original_of_branch
from reingest.scan.report import ScanReport
from reingest.services import Services

NO_PLAN = "no plan waits for an answer on this PR."
NO_REASON = "it takes a reason in words, or only --undo, and no target."
TOO_EARLY = "this PR was not merged yet, and had no run on the dashboard to dismiss."
TOO_LATE = "this PR is merged. Answer its plan with approve, or leave it as it is with dismiss."


@dataclass
class Answers:
    """How the incidents' questions stand on GitHub, by the PR's number."""

    approved: dict[int, int] = field(default_factory=dict)  # with the id of the newest command
    asking: set[int] = field(default_factory=set)


def answer_commands(services: Services, found: ScanReport) -> Answers:
    """Goes through the PRs that have an incident, a dismissal, or a recent plan or command."""
    github, answers = services.github, Answers()
    incidents = {incident.pr for incident in found.incidents if incident.pr}
    recent = {
        int(comment.issue_url.rpartition("/")[2])
        for comment in commands.newest_comments(github)
        if commands.command_in(comment) or marker_fields(comment.body, plan_comment.KIND)
    }
    for pr in sorted({*incidents, *recent, *(each.pr for each in found.dismissed if each.pr)}):
        commands.refuse_invalid_commands(github, pr)
        for command in commands.read_commands(github, pr, dismissals.VERB):
            _answer_dismissal(services, found, command)
        for command in commands.read_commands(github, pr, "accept"):
            _refuse_if_merged(services, command)
        shown = plan_comment.read_plan_comment(github, pr)
        approvals = plan_comment.unanswered_approvals(github, pr, shown)
        if shown and shown.fields.plan and pr in incidents:
            if approvals:
                answers.approved[pr] = approvals[-1].comment.id
            if shown.fields.stage == "asking":
                answers.asking.add(pr)
        elif not (shown and shown.fields.plan) or _is_settled(services, found, shown):
            plan_comment.withdraw_question(github, pr)
            for command in approvals:
                commands.refuse(github, command, NO_PLAN)
    return answers


def _answer_dismissal(services: Services, found: ScanReport, command: Command) -> None:
    github, said = services.github, command.comment
    pull, decision = github.pulls.find(command.pr), dismissals.decision_in(command)
    if decision is None:
        commands.refuse(github, command, NO_REASON)
    elif pull is None or original_of_branch(pull.head_branch):
        commands.refuse(github, command, "it belongs on the PR whose results are meant.")
    elif (
        decision.undone
        or (pull.merged_at and pull.merged_at <= said.created_at)
        or any(each.url == said.html_url for each in found.dismissed)
    ):
        commands.acknowledge(github, command)
    elif not (_may_be_of_a_stray(found) or commands.is_acknowledged(github, command)):
        commands.refuse(github, command, TOO_EARLY)


def _may_be_of_a_stray(found: ScanReport) -> bool:
    """Whether a later scan may yet find that a dismissal from before the merge covers a curve."""
    strays = (each for each in found.wrong_curves if each.problem == "stray-on-show")
    return bool(found.curves_unknown) or any(strays)


def _refuse_if_merged(services: Services, command: Command) -> None:
    """The watch answers `/reingest accept` on open PRs."""
    pull = services.github.pulls.find(command.pr)
    if pull and pull.merged_at and pull.merged_at < command.comment.created_at:
        commands.refuse(services.github, command, TOO_LATE)


def _is_settled(services: Services, found: ScanReport, shown: PlanComment) -> bool:
    """Whether this scan has looked at the plan's merge, and knows that it needs no recovery."""
    merge = services.mirror.history.find(shown.fields.merge)
    since = services.pace.now() - timedelta(days=found.days)
    undecided = {each.merge for each in (*found.unknown, *found.in_flight)}
    return merge is not None and committed_at(merge) >= since and str(merge.id) not in undecided
