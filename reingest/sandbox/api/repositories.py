"""A repository itself: its settings, branches, rules and files, and events sent to it."""

from base64 import encodebytes

import pygit2

from reingest.sandbox.api import shapes
from reingest.sandbox.api.routing import BOTH_REPOS, Call, Routes
from reingest.sandbox.github.model import (
    APP_REPO,
    DEFAULT_BRANCH,
    MAIN,
    REPO,
    WEB,
    Refusal,
    Rules,
    invalid,
    not_found,
)
from reingest.sandbox.upstream import app, outlines, trees
from reingest.sandbox.wire import Json, Response, json_response

ROUTES = Routes()
MODELS_FILE = "packages/constants/src/models.ts"
OVERRIDES_FILE = "packages/db/src/etl/run-overrides.ts"
PAYLOAD_KEYS = 10


@ROUTES.on("GET", repos=BOTH_REPOS)
def get_repository(call: Call) -> Json:
    name = call.state.hub.old_names.get(call.repo, call.repo)
    found = {**shapes.repository(call.api, name), "network_count": 0, "subscribers_count": 0}
    if call.viewer is None:
        return found
    writes, is_admin = call.viewer.can_write, call.viewer.role == "admin"
    found["permissions"] = {"admin": is_admin, "push": writes, "pull": True}
    return found | ({"allow_squash_merge": call.state.hub.rules.allows_squash} if writes else {})


@ROUTES.on("GET /rules/branches/{branch*}")
def get_rules(call: Call) -> list[Json]:
    rules = call.state.hub.rules
    if call.params["branch"] != MAIN or rules.classic:
        return []
    review = {
        "required_approving_review_count": rules.reviews,
        "require_code_owner_review": rules.reviews > 0,
        "dismiss_stale_reviews_on_push": rules.push_dismisses_reviews,
        "allowed_merge_methods": rules.merge_methods,
        "require_last_push_approval": False,
        "required_review_thread_resolution": False,
    }
    checks = {
        "required_status_checks": [{"context": name} for name in rules.checks],
        "strict_required_status_checks_policy": rules.strict,
    }
    found: list[Json] = [
        {"type": "non_fast_forward"},
        {"type": "pull_request", "parameters": review},
    ]
    found += [{"type": "required_status_checks", "parameters": checks}] if rules.checks else []
    found += [{"type": "required_signatures"}] if rules.signatures else []
    if rules.deployments:
        environments = {"required_deployment_environments": list(rules.deployments)}
        found.append({"type": "required_deployments", "parameters": environments})
    ruleset = {"ruleset_source_type": "Repository", "ruleset_source": REPO, "ruleset_id": 1}
    return [rule | ruleset for rule in found]


@ROUTES.on("GET /branches/{branch*}/protection", "administration=read")
def get_protection(call: Call) -> Json:
    rules = call.state.hub.rules
    if call.user and (call.params["branch"] != MAIN or not rules.classic):
        raise Refusal(404, "Branch not protected")
    protection = {"required_status_checks": _required_checks(rules) | {"strict": rules.strict}}
    if rules.reviews:
        protection["required_pull_request_reviews"] = {
            "required_approving_review_count": rules.reviews,
            "require_code_owner_reviews": True,
            "dismiss_stale_reviews": rules.push_dismisses_reviews,
        }
    return protection


@ROUTES.on("GET /branches/{branch*}", "contents=read")
def get_branch(call: Call) -> Json:
    name, rules = call.params["branch"], call.state.hub.rules
    sha = call.state.store.branch(name)
    if sha is None:
        raise Refusal(404, "Branch not found")
    classic, url = name == MAIN and rules.classic, f"{call.url}/branches/{name}"
    checks = _required_checks(rules if classic else Rules(checks=()))
    return {
        "name": name,
        "commit": shapes.commit(call, sha),
        "protected": name == MAIN,
        "protection": {"enabled": classic, "required_status_checks": checks},
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": f"{WEB}/{REPO}/tree/{name}"},
    }


def _required_checks(rules: Rules) -> Json:
    return {
        "enforcement_level": "non_admins" if rules.checks else "off",
        "contexts": rules.checks,
        "checks": [{"context": name, "app_id": None} for name in rules.checks],
    }


@ROUTES.on("GET /commits/{ref}", "contents=read", BOTH_REPOS)
def get_commit(call: Call) -> Json | Response:
    ref, code = call.params["ref"], call.state.app_code
    at_head = ref in ("HEAD", DEFAULT_BRANCH[call.repo])
    if call.repo == APP_REPO and (at_head or ref in code.commits):
        found = shapes.app_commit(call, code.head if at_head else code.commits[ref])
    elif call.repo == REPO and (sha := call.state.store.resolve(ref)):
        found = shapes.commit(call, sha)
    else:
        raise Refusal(422, f"No commit found for SHA: {ref}")
    if "vnd.github.sha" in call.request.headers.get("accept", ""):
        return Response(200, found["sha"].encode(), {"Content-Type": "application/vnd.github.sha"})
    return found


@ROUTES.on("GET /contents/{path*}", "contents=read", BOTH_REPOS)
def get_contents(call: Call) -> Json | Response:
    path = call.params["path"]
    data = _read(call, path)
    if data is None:
        files = _app_files(call) if call.repo == APP_REPO else ()
        if inside := [file for file in files if file.rpartition("/")[0] == path]:
            return json_response([_file(call, file, _read(call, file) or b"") for file in inside])
        raise not_found()
    if "raw" in call.request.headers.get("accept", ""):
        return Response(200, data, {"Content-Type": "application/vnd.github.raw; charset=utf-8"})
    return _file(call, path, data) | {"encoding": "base64", "content": encodebytes(data).decode()}


def _file(call: Call, path: str, data: bytes) -> Json:
    url = f"{call.url}/contents/{path}"
    return {
        **dict.fromkeys(("git_url", "html_url", "download_url")),
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": str(pygit2.hash(data)),
        "size": len(data),
        "url": url,
        "_links": {"self": url, "git": None, "html": None},
    }


def _app_files(call: Call) -> dict[str, str]:
    state = call.state
    return {
        MODELS_FILE: trees.models_file(state.dashboard.models),
        OVERRIDES_FILE: state.dashboard.overrides.as_typescript(),
        **outlines.app_files(state.app_version),
        **state.app_code.edits,
    }


def _read(call: Call, path: str) -> bytes | None:
    if call.repo == APP_REPO:
        files = _app_files(call)
        return files[path].encode() if path in files else None
    sha = call.state.store.resolve(call.query.get("ref", MAIN))
    return call.state.store.read(sha, path) if sha else None


@ROUTES.on("POST /dispatches", "contents=write", BOTH_REPOS)
def send_event(call: Call) -> Response:
    event_type, payload = call.require("event_type", str), call.body.get("client_payload", {})
    if not isinstance(payload, dict) or len(payload) > PAYLOAD_KEYS:
        raise invalid(f"client_payload must be an object of at most {PAYLOAD_KEYS} properties")
    call.state.ledger.dispatches += 1
    if call.repo == APP_REPO:
        app.dispatch(call.state, event_type, payload, call.user.login)
    return Response(204)
