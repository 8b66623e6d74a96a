"""`/reingest ...` commands in a PR's comments: which of them count, and how each is answered."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from reingest.github.comments import keep_comment
from reingest.github.markers import is_marked, read_markers
from reingest.github.models import Comment
from reingest.github.repository import Repository
from reingest.http.replies import Refused
from reingest.text import markdown, one_line

VERBS = ("approve", "dismiss", "accept")
NEWEST_COMMENTS = 99  # less than a page, so that the next page is never asked for
NOT_A_WRITER = "it takes write access to this repository."
EDITED = "the comment was edited. Post the command in a new comment."
UNKNOWN = f"the commands are {', '.join(VERBS)}."

# The first that starts wins, so a command inside any of the others is passed over. Whatever is
# left open reaches to the end.
_PIECES = re.compile(
    r"""
      ^[ ]{0,3}(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:\n[ ]{0,3}(?P=fence)[`~]*[ \t]*$|\Z)
    | ^[ \t*+\-\d.)]*+>.*?(?:\n[ \t]*$|\Z)  # a quote, which goes on until an empty line
    | <!--.*?(?:-->|\Z)
    | <(?P<tag>pre|code|blockquote)\b.*(?:</(?P=tag)>)
    | <(?:pre|code|blockquote)\b.*
    | (?P<ticks>`++)(?:.*?(?P=ticks)|.*)
    | ^/reingest(?P<command>(?:[ \t][^\n]*)?)$
    """,
    re.M | re.S | re.X | re.I,
)


@dataclass(frozen=True)
class Command:
    pr: int
    verb: str
    arguments: str  # the rest of the line
    comment: Comment
    refusal: str = ""  # why it does not count


def command_in(comment: Comment) -> tuple[str, str] | None:
    """Returns the verb and arguments of the first command that is neither quoted nor code."""
    if "/reingest" not in comment.body.lower() or is_marked(comment):
        return None
    for piece in _PIECES.finditer(comment.body.replace("\r\n", "\n")):
        if piece["command"] is not None:
            verb, _, arguments = one_line(piece["command"]).partition(" ")
            return verb.lower(), arguments
    return None


def newest_comments(github: Repository) -> list[Comment]:
    """Lists the last comments on all PRs and issues. That takes no quota until there is news."""
    return list(islice(github.pulls.recent_comments(), NEWEST_COMMENTS))


def read_commands(github: Repository, pr: int, *verbs: str) -> list[Command]:
    """Lists the commands with these verbs that count, oldest first. It writes nothing."""
    return [each for each in _unrefused(github, pr) if each.verb in verbs and not each.refusal]


def refuse_invalid_commands(github: Repository, pr: int) -> None:
    """Answers each command that is a stranger's, was edited, or has an unknown verb."""
    for command in _unrefused(github, pr):
        if command.refusal:
            refuse(github, command, command.refusal)


def acknowledge(github: Repository, command: Command) -> None:
    """Gives the command a thumbs up, unless it has ours already."""
    _react(github, command, "+1")


def is_acknowledged(github: Repository, command: Command, *others: str) -> bool:
    """Whether the command has a thumbs up from the token's owner, or from one of the `others`."""
    given = github.pulls.reactions(command.comment.id)
    return any((login, "+1") in given for login in (github.user.login, *others))


def refuse(github: Repository, command: Command, why: str) -> None:
    """Says once, in plain text, why the command does not count. It never counts afterwards."""
    comment = command.comment
    earlier = read_markers(github, command.pr, "refusal", by=comment.author)
    if earlier and why == NOT_A_WRITER:  # or a stranger could make us flood the PR
        _react(github, command, "-1")
        return
    line = f"[The command]({comment.html_url}) of {markdown(comment.author)} does not count: "
    with suppress(Refused):  # as in a locked conversation, which must hold up nothing else
        keep_comment(
            github,
            command.pr,
            "refusal",
            line + markdown(why),
            leave=lambda marker: True,
            key={"command": comment.id},
            by=comment.author,
        )


def _unrefused(github: Repository, pr: int) -> list[Command]:
    found = [(comment, command_in(comment)) for comment in github.pulls.comments(pr)]
    if not any(words for _, words in found):
        return []
    refused = [marker.fields.get("command") for marker in read_markers(github, pr, "refusal")]
    return [
        Command(pr, *words, comment, _refusal(github, comment, words[0]))
        for comment, words in found
        if words and comment.id not in refused
    ]


def _refusal(github: Repository, comment: Comment, verb: str) -> str:
    if not github.can_write(comment.author):
        return NOT_A_WRITER
    if comment.updated_at != comment.created_at:
        return EDITED
    return "" if verb in VERBS else UNKNOWN


def _react(github: Repository, command: Command, content: str) -> None:
    pulls, comment = github.pulls, command.comment
    with suppress(Refused):  # the conversation may be locked, or the comment deleted by now
        github.pace.write_once(
            lambda: (github.user.login, content) in pulls.reactions(comment.id) or None,
            lambda: pulls.react(comment.id, content),
        )
