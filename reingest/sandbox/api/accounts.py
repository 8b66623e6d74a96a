"""Who is calling, what they may do, and how much quota they have left."""

from reingest.sandbox.api import shapes
from reingest.sandbox.api.routing import BOTH_REPOS, Call, Routes
from reingest.sandbox.github.model import Refusal, not_found
from reingest.sandbox.github.quota import ANONYMOUS
from reingest.sandbox.wire import Json

ROUTES = Routes()


@ROUTES.on("GET /user", repos=())
def get_user(call: Call) -> Json:
    return {
        **shapes.user(call.api, call.user.login),
        **dict.fromkeys(("name", "email", "bio", "blog", "company", "hireable", "location")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        **dict.fromkeys(("created_at", "updated_at"), shapes.FOUNDED),
    }


@ROUTES.on("GET /rate_limit", repos=())
def get_rate_limit(call: Call) -> Json:
    core = call.state.quota.of(call.viewer.login if call.viewer else ANONYMOUS).figures()
    return {"rate": core, "resources": {"core": core, "search": core}}


@ROUTES.on("GET /collaborators/{login}/permission", repos=BOTH_REPOS)
def get_permission(call: Call) -> Json:
    if not call.user.can_write:
        raise Refusal(403, "Must have push access to view collaborator permission.")
    account = call.state.hub.accounts.get(call.params["login"])
    if account is None:
        raise not_found()
    return {
        "permission": {"maintain": "write", "triage": "read"}.get(account.role, account.role),
        "role_name": account.role,
        "user": {**shapes.user(call.api, account.login), "role_name": account.role},
    }
