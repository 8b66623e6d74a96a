"""What happens to every API request: credentials, limits, routing, ETags and the count."""

import re
from dataclasses import replace
from urllib.parse import urlencode

from reingest.sandbox.api import (
    accounts,
    app_pulls,
    artifacts,
    checks,
    comments,
    issues,
    pulls,
    repositories,
    runs,
)
from reingest.sandbox.api.routing import BOTH_REPOS, Call, Route
from reingest.sandbox.github.model import Refusal, Token, not_found
from reingest.sandbox.github.quota import ANONYMOUS, Block
from reingest.sandbox.state import State
from reingest.sandbox.wire import Json, Request, Response, conditional, json_response

RESOURCES = (accounts, app_pulls, artifacts, checks, comments, issues, pulls, repositories, runs)
ROUTES = [route for resource in RESOURCES for route in resource.ROUTES]
API_VERSION = "2022-11-28"
DOCS = "https://docs.github.com/rest"


def answer(state: State, request: Request) -> Response:
    with state.locked():
        secret = request.headers.get("authorization", "").partition(" ")[2]
        token = state.hub.tokens.get(secret)
        if "authorization" in request.headers and token is None:
            return _error(Refusal(401, "Bad credentials"))
        login = token.account.login if token else ANONYMOUS
        response = _within_quota(state, request, token, login)
        figures = {**state.quota.of(login).figures(), "resource": "core"}
        limits = {f"X-RateLimit-{name.title()}": str(value) for name, value in figures.items()}
        if token and token.scopes is not None and not token.is_narrowed:
            limits["X-OAuth-Scopes"] = ", ".join(token.scopes)
        return replace(response, headers=response.headers | limits)


def _within_quota(state: State, request: Request, token: Token | None, login: str) -> Response:
    free = request.path == "/rate_limit"
    if not free and (block := state.quota.block(login)):
        state.ledger.requests_while_limited += 1
        return _limited(block)
    try:
        response = _handle(state, request, token)
    except Refusal as refusal:
        response = _error(refusal)
    if request.is_write and response.status in range(400, 500):
        state.ledger.writes_refused += 1
    elif request.is_write:
        state.ledger.writes += 1
    if not free and (response.status != 304 or token is None):
        state.quota.of(login).used += 1
    return response


def _handle(state: State, request: Request, token: Token | None) -> Response:
    if not request.headers.get("user-agent"):
        raise Refusal(403, "Please make sure your request has a User-Agent header")
    if request.headers.get("x-github-api-version", API_VERSION) != API_VERSION:
        raise Refusal(400, "That API version is not supported")
    if moved := _redirect_old_name(state, request):
        return moved
    route, repo, params = find_route(_under_first_name(state, request))
    if state.faults.finds_run_first and "/actions/runs/0/" in request.path:
        raise not_found()
    if token is None and request.is_write:
        raise Refusal(401, "Requires authentication")
    if token and not token.allows(repo, route.needs):
        raise Refusal(403, "Resource not accessible by personal access token", needs=route.needs)
    call = Call(state, request, token.account if token else None, repo, params)
    result = route.handler(call)
    response = conditional(
        request, result if isinstance(result, Response) else json_response(result)
    )
    return replace(response, headers=response.headers | call.reply_headers)


def _redirect_old_name(state: State, request: Request) -> Response | None:
    named = re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", request.path)
    if named is None or named[1] not in state.hub.old_names:
        return None
    url = f"{state.urls['api']}/repos/{state.hub.old_names[named[1]]}{named[2]}"
    url += f"?{urlencode(request.query)}" if request.query else ""
    status = 307 if request.is_write else 301
    return json_response({"message": "Moved Permanently", "url": url}, status, {"Location": url})


def _under_first_name(state: State, request: Request) -> Request:
    """Routes know a repository by the name that it had when the story began."""
    path = request.path
    for repo in BOTH_REPOS:
        if new_name := state.hub.old_names.get(repo):
            path = re.sub(f"^/repos/{new_name}(?=/|$)", f"/repos/{repo}", path)
    return request if path == request.path else replace(request, path=path)


def find_route(request: Request) -> tuple[Route, str, dict[str, str]]:
    repo, path = "", request.path
    if named := re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", path):
        repo = next((name for name in BOTH_REPOS if name.lower() == named[1].lower()), "?")
        path = named[2]
    for route in ROUTES:
        here = route.method == request.method and repo in (route.repos or ("",))
        if here and (match := route.pattern.fullmatch(path)):
            return route, repo, match.groupdict()
    raise not_found()


def _error(refusal: Refusal) -> Response:
    body: Json = {
        "message": refusal.message,
        "documentation_url": DOCS,
        "status": str(refusal.status),
    }
    if refusal.detail:
        body["errors"] = [{"code": "custom", "message": refusal.detail}]
    headers = {"X-Accepted-GitHub-Permissions": refusal.needs} if refusal.needs else {}
    return json_response(body, refusal.status, headers)


def _limited(block: Block) -> Response:
    headers = {"Retry-After": str(block.retry_after)} if block.retry_after else {}
    return json_response(
        {"message": block.message, "documentation_url": DOCS}, block.status, headers
    )
