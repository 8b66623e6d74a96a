"""The dashboard's cache invalidation, and the variables that lead CollectiveX to the sandbox."""

from reingest.sandbox.state import State
from reingest.sandbox.wire import Request, Response, json_response

SECRET = "sandbox-purge-secret"
SCOPE = "collectivex"


def variables(state: State) -> dict[str, str]:
    """They win over the blocks, so that a rehearsal never reaches the real database."""
    return {
        "REINGEST_COLLECTIVEX_DATABASE_URL": f"sqlite:///{state.store.path.parent}/collectivex.db",
        "REINGEST_COLLECTIVEX_PURGE_SECRET": SECRET,
    }


def answer(state: State, request: Request) -> Response:
    offered = request.headers.get("authorization", "").removeprefix("Bearer ")
    state.ledger.tokens_leaked += offered in state.hub.tokens
    if offered != SECRET:
        return json_response({"error": "Unauthorized"}, 401)
    scope = request.query.get("scope", "")
    if scope not in ("", SCOPE):
        return json_response({"error": "unknown scope"}, 400)
    state.ledger.cache_purges.append(scope or "all")
    return json_response({"invalidated": True} | ({"scope": scope} if scope else {}))
