"""The app's branches and pull requests."""

from base64 import b64decode
from hashlib import sha1

import pygit2

from reingest.sandbox.api import pulls, repositories, shapes
from reingest.sandbox.api.routing import Call, Routes
from reingest.sandbox.github.model import (
    APP_REPO,
    DEFAULT_BRANCH,
    WEB,
    PullRequest,
    Refusal,
    invalid,
    not_found,
)
from reingest.sandbox.upstream.app_pulls import OVERRIDES_FILE, AppBranch
from reingest.sandbox.wire import Json, Response, json_response

ROUTES = Routes()
APP, BASE = (APP_REPO,), DEFAULT_BRANCH[APP_REPO]


@ROUTES.on("GET /git/ref/heads/{branch*}", "contents=read", APP)
def get_ref(call: Call) -> Json:
    return _ref(call, call.params["branch"])


@ROUTES.on("POST /git/refs", "contents=write", APP)
def create_ref(call: Call) -> Response:
    state, name = call.state, call.require("ref", str).removeprefix("refs/heads/")
    if name == BASE or name in state.app_pulls.branches:
        raise Refusal(422, "Reference already exists")
    if call.require("sha", str) not in state.app_code.commits:
        raise Refusal(422, "Object does not exist")
    usual = state.dashboard.overrides.as_typescript()
    overrides = state.app_code.edits.get(OVERRIDES_FILE, usual).encode()
    state.app_pulls.branches[name] = AppBranch(call.body["sha"], overrides)
    return json_response(_ref(call, name), 201)


@ROUTES.on(f"GET /contents/{OVERRIDES_FILE}", "contents=read", APP)
def get_overrides(call: Call) -> Json | Response:
    if call.query.get("ref", BASE) == BASE:
        call.params["path"] = OVERRIDES_FILE
        return repositories.get_contents(call)  # type: ignore[no-any-return]
    data = _branch(call, call.query["ref"]).overrides
    return Response(200, data, {"Content-Type": "application/vnd.github.raw; charset=utf-8"})


@ROUTES.on(f"PUT /contents/{OVERRIDES_FILE}", "contents=write", APP)
def put_overrides(call: Call) -> Json:
    if call.body.get("branch", BASE) == BASE:
        raise Refusal(409, "Changes must be made through a pull request.")
    branch, message = _branch(call, call.body["branch"]), call.require("message", str)
    if call.require("sha", str) != str(pygit2.hash(branch.overrides)):
        raise Refusal(409, f"{OVERRIDES_FILE} does not match {call.body['sha']}")
    branch.overrides = b64decode(call.require("content", str))
    branch.tip = sha1(branch.tip.encode() + branch.overrides, usedforsecurity=False).hexdigest()
    branch.messages.append(message)
    return {"content": {"sha": str(pygit2.hash(branch.overrides))}, "commit": {"sha": branch.tip}}


@ROUTES.on("GET /pulls", pulls.READ, APP)
def list_pulls(call: Call) -> list[Json]:
    wanted, branch = call.query.get("state", "open"), call.query.get("head", "").partition(":")[2]
    found = [
        pr
        for pr in call.state.app_pulls.pulls.values()
        if wanted in ("all", "open" if pr.is_open else "closed") and branch in ("", pr.branch)
    ]
    by_update = call.query.get("sort") == "updated"
    found.sort(key=lambda pr: (by_update and pr.updated_at, pr.number), reverse=True)
    return [_summary(call, pr) for pr in call.page(found)]


@ROUTES.on("POST /pulls", pulls.WRITE, APP)
def create_pull(call: Call) -> Response:
    app, name = call.state.app_pulls, call.require("head", str).rpartition(":")[2]
    if call.require("base", str) != BASE or name not in app.branches:
        raise invalid("The base or the head branch does not exist")
    if not app.branches[name].messages:
        raise invalid(f"No commits between {BASE} and {name}")
    if any(pr.is_open and pr.branch == name for pr in app.pulls.values()):
        raise invalid(f"A pull request already exists for {name}.")
    pr = app.open(name, call.require("title", str), call.body.get("body"), call.user)
    return json_response(_detail(call, pr), 201)


@ROUTES.on("GET /pulls/{number}", pulls.READ, APP)
def get_pull(call: Call) -> Json:
    return _detail(call, _pr(call))


@ROUTES.on("PATCH /pulls/{number}", pulls.WRITE, APP)
def update_pull(call: Call) -> Json:
    pr = _pr(call)
    if call.body.get("state") == "closed" and pr.is_open:
        call.state.app_pulls.close(pr)
    pr.body, pr.updated_at = call.body.get("body", pr.body), call.state.now
    return _detail(call, pr)


@ROUTES.on("PUT /pulls/{number}/merge", "contents=write", APP)
def merge(call: Call) -> Json:
    if not _pr(call).is_open:
        raise Refusal(405, "Pull Request is not mergeable")
    call.state.ledger.merges += 1
    sha = call.state.app_pulls.merge(_pr(call), call.user)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


def _pr(call: Call) -> PullRequest:
    return call.find(call.state.app_pulls.pulls, "number")


def _branch(call: Call, name: str) -> AppBranch:
    if name not in call.state.app_pulls.branches:
        raise not_found()
    return call.state.app_pulls.branches[name]


def _ref(call: Call, name: str) -> Json:
    sha, url = _branch(call, name).tip, f"{call.url}/git/refs/heads/{name}"
    commit = {"type": "commit", "sha": sha, "url": f"{call.url}/git/commits/{sha}"}
    return {"ref": f"refs/heads/{name}", "node_id": f"REF_{name}", "url": url, "object": commit}


def _summary(call: Call, pr: PullRequest) -> Json:
    found = pulls.summary(call, pr)
    base = found["base"] | {"ref": BASE, "sha": call.state.app_code.head.sha}
    return found | {"html_url": f"{WEB}/{APP_REPO}/pull/{pr.number}", "base": base}


def _detail(call: Call, pr: PullRequest) -> Json:
    return _summary(call, pr) | {
        **dict.fromkeys(("comments", "review_comments", "deletions"), 0),
        **dict.fromkeys(("commits", "additions", "changed_files"), 1),
        "merged": pr.merge_sha is not None,
        "merged_by": shapes.user(call.api, pr.merged_by.login) if pr.merged_by else None,
        "mergeable": True if pr.is_open else None,
        "mergeable_state": "clean" if pr.is_open else "unknown",
        "maintainer_can_modify": False,
    }
