"""The one comment that shows a recovery's plan, and the commands that approve that plan."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from reingest.github.commands import Command, is_acknowledged, read_commands
from reingest.github.comments import keep_comment
from reingest.github.markers import Marker, marked, read_markers
from reingest.github.models import Comment
from reingest.github.repository import Repository

KIND, VERB = "plan", "approve"
WITHDRAWN = (
    "**This plan is withdrawn.** The results have been published or dismissed since.\n\n"
    "结果已发布或已被忽略，本方案已撤回。"
)
Stage = Literal["asking", "approved", "ended", "recovered"]


class _Fields(BaseModel):
    merge: str
    stage: Stage
    plan: str  # the digest of the plan that a yes is for; empty once none can be given
    revised: bool = False  # it has shown another plan before
    since: AwareDatetime | None = None  # when it began to show this one, if not by its last edit


@dataclass(frozen=True)
class PlanComment:
    fields: _Fields
    comment: Comment

    @property
    def since(self) -> datetime:
        return self.fields.since or self.comment.updated_at

    def showed(self, digest: str, command: Command) -> bool:
        """Whether it showed this very plan when the command was written."""
        said = command.comment
        # GitHub's times are whole seconds. Ids tell the order of new comments, but not of edits.
        is_first = not self.fields.revised and self.since == self.comment.created_at
        is_later = said.id > self.comment.id if is_first else said.created_at > self.since
        return is_later and self.fields.plan == digest


def read_plan_comment(github: Repository, pr: int) -> PlanComment | None:
    return next(filter(None, map(_parsed, read_markers(github, pr, KIND))), None)


def keep_plan_comment(
    github: Repository, pr: int, body: str, *, merge: str, stage: Stage, plan: str = ""
) -> Comment:
    """Posts or edits the comment. Earlier commands go on counting only if `plan` is the same."""
    fields = _Fields(merge=merge, stage=stage, plan=plan)
    if before := read_plan_comment(github, pr):
        is_same = before.fields.plan == plan
        fields.revised = before.fields.revised or not is_same
        fields.since = before.since if is_same else None

    def needs_no_edit(marker: Marker) -> bool:
        shown = _parsed(marker)
        if shown is None:
            return False
        if shown.fields.stage == "recovered" and stage in ("approved", "ended"):
            return True  # a slower run must not write over the proof
        same_text = shown.comment.body == marked(KIND, body, **marker.fields)
        return same_text and (shown.fields.stage, shown.fields.plan) == (stage, plan)

    return keep_comment(
        github, pr, KIND, body, leave=needs_no_edit, **fields.model_dump(mode="json")
    )


def withdraw_question(github: Repository, pr: int) -> None:
    """Takes the plan out of its comment, if that still asks for a yes."""
    shown = read_plan_comment(github, pr)
    if shown and shown.fields.stage == "asking":
        keep_plan_comment(github, pr, WITHDRAWN, merge=shown.fields.merge, stage="ended")


def is_answered(github: Repository, command: Command, shown: PlanComment | None) -> bool:
    """Whether a run has taken up the command, with this token or the one that posted the plan."""
    return is_acknowledged(github, command, *([shown.comment.author] if shown else []))


def unanswered_approvals(github: Repository, pr: int, shown: PlanComment | None) -> list[Command]:
    commands = read_commands(github, pr, VERB)
    return [command for command in commands if not is_answered(github, command, shown)]


def _parsed(marker: Marker) -> PlanComment | None:
    try:
        return PlanComment(_Fields.model_validate(marker.fields), marker.comment)
    except ValidationError:
        return None
