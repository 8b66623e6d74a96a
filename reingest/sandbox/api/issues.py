"""Issues. To these routes a pull request is an issue too."""

from reingest.sandbox.api import shapes
from reingest.sandbox.api.routing import Call, Routes
from reingest.sandbox.github.hub import COMMENT_CHARACTERS
from reingest.sandbox.github.issues import Issue
from reingest.sandbox.github.model import PullRequest, Refusal, invalid
from reingest.sandbox.wire import Json, Response, json_response

ROUTES = Routes()


@ROUTES.on("GET /issues", "issues=read")
def list_issues(call: Call) -> list[Json]:
    hub, query = call.state.hub, call.query
    labels = set(filter(None, query.get("labels", "").split(",")))
    every: list[Issue | PullRequest] = [*hub.issues.values(), *hub.pulls.values()]
    found = [
        each
        for each in every
        if query.get("state", "open") in ("all", _state(each))
        and query.get("creator", each.author.login).lower() == each.author.login.lower()
        and labels <= set(each.labels)
    ]
    found.sort(key=lambda each: each.number, reverse=query.get("direction") != "asc")
    return [_issue(call, each) for each in call.page(found)]


@ROUTES.on("POST /issues", "issues=write")
def create_issue(call: Call) -> Response:
    hub = call.state.hub
    if not hub.has_issues:
        raise Refusal(410, "Issues are disabled for this repo")
    issue = hub.open_issue(call.require("title", str), _body(call), call.user.login)
    issue.labels = list(call.body.get("labels", ()))
    return json_response(_issue(call, issue), 201)


@ROUTES.on("PATCH /issues/{number}", "issues=write")
def update_issue(call: Call) -> Json:
    issue, now = call.find(call.state.hub.issues, "number"), call.state.now
    issue.body = _body(call) if "body" in call.body else issue.body
    issue.title, issue.updated_at = call.body.get("title", issue.title), now
    if "state" in call.body:
        issue.closed_at = now if call.body["state"] == "closed" else None
    return _issue(call, issue)


def _body(call: Call) -> str | None:
    body: str | None = call.body.get("body")
    if len(body or "") > COMMENT_CHARACTERS:
        raise invalid(f"body is too long (maximum is {COMMENT_CHARACTERS} characters)")
    return body


def _state(issue: Issue | PullRequest) -> str:
    return "open" if issue.is_open else "closed"


def _issue(call: Call, issue: Issue | PullRequest) -> Json:
    url = f"{call.url}/issues/{issue.number}"
    shape = {
        **shapes.node("I", issue.number),
        **shapes.links(url, "comments events labels"),
        **dict.fromkeys(("assignee", "milestone")),
        "number": issue.number,
        "state": _state(issue),
        "locked": False,
        "title": issue.title,
        "body": issue.body,
        "user": shapes.user(call.api, issue.author.login),
        "labels": [shapes.label(call, name) for name in issue.labels],
        "comments": 0,
        "created_at": issue.created_at,
        "updated_at": issue.updated_at,
        "closed_at": issue.closed_at,
        "url": url,
        "html_url": issue.url,
        "repository_url": call.url,
    }
    if isinstance(issue, PullRequest):
        links = {"url": f"{call.url}/pulls/{issue.number}", "html_url": issue.url}
        files = {f"{kind}_url": f"{issue.url}.{kind}" for kind in ("diff", "patch")}
        shape |= {"comments": len(issue.comments), "pull_request": links | files}
    return shape
