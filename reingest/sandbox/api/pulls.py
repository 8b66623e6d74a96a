"""Pull requests, their commits and reviews, and the merge."""

from reingest.sandbox.api import shapes
from reingest.sandbox.api.routing import Call, Routes
from reingest.sandbox.faults import SERVER_ERROR
from reingest.sandbox.github import merging
from reingest.sandbox.github.model import (
    MAIN,
    OWNER,
    PullRequest,
    Refusal,
    Review,
    invalid,
    not_found,
)
from reingest.sandbox.wire import Json, Response, json_response

ROUTES = Routes()
READ, WRITE = "pull_requests=read", "pull_requests=write"
LINKS = "comments commits statuses issue review_comments review_comment"


@ROUTES.on("GET /pulls", READ)
def list_pulls(call: Call) -> list[Json]:
    query, wanted = call.query, call.query.get("state", "open")
    owner, _, branch = query.get("head", "").partition(":")  # a bare branch filters nothing
    found = [
        pr
        for pr in call.state.hub.pulls.values()
        if wanted in ("all", _state(pr))
        and query.get("base", MAIN) == MAIN
        and (not branch or (owner.lower(), branch) == (pr.owner.lower(), pr.branch))
    ]
    by_update = query.get("sort") == "updated"
    descending = query.get("direction", "asc" if by_update else "desc") == "desc"
    found.sort(key=lambda pr: (by_update and pr.updated_at, pr.number), reverse=descending)
    return [summary(call, pr) for pr in call.page(found)]


@ROUTES.on("POST /pulls", WRITE)
def create_pull(call: Call) -> Response:
    if call.require("base", str) != MAIN:
        raise invalid("The base branch does not exist")
    branch, title = call.require("head", str).rpartition(":")[2], call.require("title", str)
    body, draft = call.body.get("body"), call.body.get("draft", False)
    pr = call.state.hub.open(branch, title, body, call.user.login, draft)
    call.state.ledger.recovery_prs += 1
    return json_response(_detail(call, pr), 201)


@ROUTES.on("GET /pulls/{number}", READ)
def get_pull(call: Call) -> Json:
    return _detail(call, call.pr)


@ROUTES.on("PATCH /pulls/{number}", WRITE)
def update_pull(call: Call) -> Json:
    pr, changes = call.pr, call.body
    if changes.get("state") == "closed":
        call.state.hub.close(pr)
    elif changes.get("state") == "open":
        call.state.hub.reopen(pr, call.user.login)
    pr.title, pr.body = changes.get("title", pr.title), changes.get("body", pr.body)
    pr.updated_at = call.state.now
    return _detail(call, pr)


@ROUTES.on("GET /pulls/{number}/commits", READ)
def list_commits(call: Call) -> list[Json]:
    return [shapes.commit(call, sha) for sha in call.page(call.state.hub.listed_commits(call.pr))]


@ROUTES.on("GET /commits/{sha}/pulls", READ)
def list_pulls_of_commit(call: Call) -> list[Json]:
    sha = call.state.store.resolve(call.params["sha"])
    if sha is None:
        raise Refusal(422, f"No commit found for SHA: {call.params['sha']}")
    return [summary(call, pr) for pr in call.page(call.state.hub.pulls_with(sha))]


@ROUTES.on("GET /pulls/{number}/reviews", READ)
def list_reviews(call: Call) -> list[Json]:
    return [_review(call, review) for review in call.page(call.pr.reviews)]


@ROUTES.on("POST /pulls/{number}/requested_reviewers", WRITE)
def request_reviews(call: Call) -> Response:
    pr, people = call.pr, call.body.get("reviewers", [])
    if pr.author.login in people:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if not all(call.state.hub.account(login).can_write for login in people):
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    pr.requested_reviewers = sorted({*pr.requested_reviewers, *people})
    pr.requested_teams = sorted({*pr.requested_teams, *call.body.get("team_reviewers", [])})
    return json_response(summary(call, pr), 201)


@ROUTES.on("GET /pulls/{number}/merge", READ)
def is_merged(call: Call) -> Response:
    if call.pr.merge_sha is None:
        raise not_found()
    return Response(204)


@ROUTES.on("PUT /pulls/{number}/merge", "contents=write")
def merge(call: Call) -> Json | Response:
    state, pr, body = call.state, call.pr, call.body
    _refuse_unmergeable(call, pr)
    sha = state.hub.squash(pr, body.get("commit_title"), body.get("commit_message"))
    unmet = merging.unmet_rules(state, pr)
    if unmet and call.user.role != "admin":
        raise Refusal(405, "Repository rule violations found\n\n" + "\n\n".join(unmet))
    state.ledger.merges += 1
    state.ledger.rules_bypassed += bool(unmet)
    merging.land(state, pr, sha, call.user.login)
    if pr.is_open:
        return SERVER_ERROR
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


def _refuse_unmergeable(call: Call, pr: PullRequest) -> None:
    if not pr.is_open or pr.draft:
        raise Refusal(405, "Pull Request is not mergeable")
    if call.body.get("sha", pr.head) != pr.head:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    rules = call.state.hub.rules
    allows_squash = rules.allows_squash and "squash" in rules.merge_methods
    if call.body.get("merge_method") != "squash" or not allows_squash:
        raise Refusal(405, "That merge method is not allowed on this repository.")
    if call.state.faults.take("base_modified"):
        raise Refusal(405, "Base branch was modified. Review and try the merge again.")


def _state(pr: PullRequest) -> str:
    return "open" if pr.is_open else "closed"


def summary(call: Call, pr: PullRequest) -> Json:
    url = f"{call.url}/pulls/{pr.number}"
    links = shapes.links(url, LINKS) | {"html_url": pr.url}
    hrefs = {name.removesuffix("_url"): {"href": link} for name, link in links.items()}
    # Until the merge, this field names a test merge that is on no branch.
    test_merge = pr.head[::-1]
    return {
        **shapes.node("PR", 3_000_000_000 + pr.number),
        **links,
        **dict.fromkeys(("assignee", "milestone")),
        "auto_merge": _auto_merge(call, pr) if pr.auto_merge else None,
        "number": pr.number,
        "state": _state(pr),
        "title": pr.title,
        "body": pr.body,
        "draft": pr.draft,
        "locked": False,
        "user": shapes.user(call.api, pr.author.login),
        "author_association": pr.author.association(call.viewer),
        "labels": [shapes.label(call, name) for name in pr.labels],
        "requested_reviewers": [shapes.user(call.api, login) for login in pr.requested_reviewers],
        "requested_teams": [_team(call, slug) for slug in pr.requested_teams],
        "head": _side(call, pr.owner, pr.branch, pr.head),
        "base": _side(call, OWNER, MAIN, call.state.hub.base_of(pr)),
        "created_at": pr.created_at,
        "updated_at": pr.updated_at,
        "closed_at": pr.closed_at,
        "merged_at": pr.closed_at if pr.merge_sha else None,
        "merge_commit_sha": pr.merge_sha or test_merge,
        "url": url,
        "diff_url": f"{pr.url}.diff",
        "patch_url": f"{pr.url}.patch",
        "_links": hrefs | {"self": {"href": url}},
    }


def _auto_merge(call: Call, pr: PullRequest) -> Json:
    return {
        "enabled_by": shapes.user(call.api, pr.author.login),
        "merge_method": "squash",
        "commit_title": f"{pr.title} (#{pr.number})",
        "commit_message": "",
    }


def _detail(call: Call, pr: PullRequest) -> Json:
    hub, store = call.state.hub, call.state.store
    mergeable, mergeable_state = merging.mergeability(call.state, pr)
    fork = store.merge_base(hub.base_of(pr), pr.head)
    changes = store.tree(fork).diff_to_tree(store.tree(pr.head)).stats
    return summary(call, pr) | {
        "merged": pr.merge_sha is not None,
        "merged_by": shapes.user(call.api, pr.merged_by.login) if pr.merged_by else None,
        "mergeable": mergeable,
        "mergeable_state": mergeable_state,
        "maintainer_can_modify": False,
        "commits": len(hub.commits_of(pr)),
        "comments": len(pr.comments),
        "review_comments": 0,
        "additions": changes.insertions,
        "deletions": changes.deletions,
        "changed_files": changes.files_changed,
    }


def _side(call: Call, owner: str, branch: str, sha: str) -> Json:
    return {
        "label": f"{owner}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": shapes.user(call.api, owner),
        "repo": shapes.repository(call.api, call.repo.replace(OWNER, owner)),
    }


def _team(call: Call, slug: str) -> Json:
    url = f"{call.api}/orgs/{OWNER}/teams/{slug}"
    return {
        **shapes.node("T", 1),
        **shapes.links(url, "html members repositories"),
        **dict.fromkeys(("description", "parent")),
        "name": slug,
        "slug": slug,
        "permission": "push",
        "type": "organization",
        "url": url,
    }


def _review(call: Call, review: Review) -> Json:
    page, url = f"{call.pr.url}#pullrequestreview-{review.id}", f"{call.url}/pulls/{call.pr.number}"
    return {
        **shapes.node("PRR", review.id),
        "user": shapes.user(call.api, review.author.login),
        "author_association": review.author.association(call.viewer),
        "state": merging.state_of(call.state, call.pr, review),
        "body": "",
        "commit_id": review.commit,
        "submitted_at": review.submitted_at,
        "html_url": page,
        "pull_request_url": url,
        "_links": {"html": {"href": page}, "pull_request": {"href": url}},
    }
