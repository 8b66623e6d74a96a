"""The conversation of a pull request: comments, reactions and labels."""

from collections.abc import Iterable

from reingest.sandbox.api import shapes
from reingest.sandbox.api.pulls import READ, WRITE
from reingest.sandbox.api.routing import Call, Routes, parse_time
from reingest.sandbox.github.model import BOT, Comment, invalid, pr_url
from reingest.sandbox.wire import Json, Response, json_response

ROUTES = Routes()
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket")


@ROUTES.on("GET /issues/comments", READ)
def list_all_comments(call: Call) -> list[Json]:
    found = _since(call, call.state.hub.comments.values())
    if call.query.get("sort") == "updated":
        found.sort(key=lambda comment: comment.updated_at)
    if "sort" in call.query and call.query.get("direction") == "desc":
        found.reverse()
    return [_comment(call, comment) for comment in call.page(found)]


@ROUTES.on("GET /issues/{number}/comments", READ)
def list_comments(call: Call) -> list[Json]:
    return [_comment(call, comment) for comment in call.page(_since(call, call.pr.comments))]


@ROUTES.on("POST /issues/{number}/comments", WRITE)
def create_comment(call: Call) -> Response:
    comment = call.state.hub.comment(call.pr, call.require("body", str), call.user.login)
    return json_response(_comment(call, comment), 201)


@ROUTES.on("GET /issues/comments/{id}", READ)
def get_comment(call: Call) -> Json:
    return _comment(call, call.find(call.state.hub.comments))


@ROUTES.on("PATCH /issues/comments/{id}", WRITE)
def update_comment(call: Call) -> Json:
    comment = call.find(call.state.hub.comments)
    call.state.hub.edit_comment(comment, call.require("body", str), call.user.login)
    return _comment(call, comment)


@ROUTES.on("DELETE /issues/comments/{id}", WRITE)
def delete_comment(call: Call) -> Response:
    call.state.hub.delete_comment(call.find(call.state.hub.comments))
    return Response(204)


@ROUTES.on("GET /issues/comments/{id}/reactions", READ)
def list_reactions(call: Call) -> list[Json]:
    comment = call.find(call.state.hub.comments)
    return [_reaction(call, comment, *each) for each in call.page(_reactions(comment))]


@ROUTES.on("POST /issues/comments/{id}/reactions", WRITE)
def create_reaction(call: Call) -> Response:
    comment, content = call.find(call.state.hub.comments), call.require("content", str)
    if content not in REACTIONS:
        raise invalid(f"{content} is no reaction")
    reaction = call.user.login, content
    is_new = reaction not in comment.reactions
    if is_new:
        comment.reactions.append(reaction)
    return json_response(_reaction(call, comment, *reaction), 201 if is_new else 200)


@ROUTES.on("GET /issues/{number}/labels", READ)
def list_labels(call: Call) -> list[Json]:
    return [shapes.label(call, name) for name in call.pr.labels]


@ROUTES.on("POST /issues/{number}/labels", WRITE)
def add_labels(call: Call) -> object:
    for name in call.require("labels", list):
        call.state.hub.label(call.pr, name, call.user.login)
    return list_labels(call)


@ROUTES.on("DELETE /issues/{number}/labels/{name}", WRITE)
def remove_label(call: Call) -> object:
    call.state.hub.unlabel(call.pr, call.params["name"], call.user.login)
    return list_labels(call)


@ROUTES.on("GET /issues/{number}/events", READ)
def list_events(call: Call) -> list[Json]:
    events = [
        {
            **shapes.node("LE", number),
            "url": f"{call.url}/issues/events/{number}",
            "actor": shapes.user(call.api, by),
            "event": action,
            "commit_id": None,
            "commit_url": None,
            "created_at": moment,
            "performed_via_github_app": None,
            "label": {"name": label, "color": "ededed"},
        }
        for number, (action, label, by, moment) in enumerate(call.pr.label_events, 1)
    ]
    return list(call.page(events))


def _since(call: Call, comments: Iterable[Comment]) -> list[Comment]:
    since = parse_time(call.query.get("since", "1970-01-01"))
    return [comment for comment in comments if comment.updated_at >= since]


def _reactions(comment: Comment) -> list[tuple[str, str]]:
    return ([(BOT, comment.bot_reaction)] if comment.bot_reaction else []) + comment.reactions


def _reaction(call: Call, comment: Comment, login: str, content: str) -> Json:
    return {
        **shapes.node("REA", comment.id + _reactions(comment).index((login, content))),
        "user": shapes.user(call.api, login),
        "content": content,
        "created_at": comment.updated_at,
    }


def _comment(call: Call, comment: Comment) -> Json:
    url = f"{call.url}/issues/comments/{comment.id}"
    given = [content for _, content in _reactions(comment)]
    reactions = {kind: given.count(kind) for kind in REACTIONS}
    return {
        **shapes.node("IC", comment.id),
        "body": comment.body,
        "user": shapes.user(call.api, comment.author.login),
        "author_association": comment.author.association(call.viewer),
        "created_at": comment.created_at,
        "updated_at": comment.updated_at,
        "url": url,
        "html_url": f"{pr_url(comment.pr)}#issuecomment-{comment.id}",
        "issue_url": f"{call.url}/issues/{comment.pr}",
        "reactions": {
            "url": f"{url}/reactions",
            "total_count": sum(reactions.values()),
            **reactions,
        },
    }
