"""Git over HTTP. Git itself moves the objects; access and events are decided here."""

import re
import subprocess
from base64 import b64encode

from reingest.sandbox.github.model import MAIN, REPO, Token
from reingest.sandbox.origins.git_backend import advertise, packet, serve
from reingest.sandbox.state import State
from reingest.sandbox.wire import Request, Response

SERVICES = re.compile(rf"(?i)/{REPO}(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
COMMAND = re.compile(rb"[0-9a-f]{40} [0-9a-f]{40} ([^\0\n]+)")
CHALLENGE = Response(
    401, b"Invalid username or token.\n", {"WWW-Authenticate": 'Basic realm="GitHub"'}
)
TIMED_OUT = (
    "Unable to determine if workflow can be created or updated due to timeout; "
    "`workflows` scope may be required."
)
NO_WORKFLOW_SCOPE = (
    "refusing to allow a Personal Access Token to create or update workflow "
    "without `workflow` scope"
)
WORKFLOWS = ".github/workflows"


def answer(state: State, request: Request) -> Response:
    service = SERVICES.fullmatch(request.path)
    if service is None:
        return Response(404, b"Repository not found.\n")
    token = _token(state, request)
    pushing = "git-receive-pack" in (service[1], request.query.get("service"))
    if token is None and (pushing or "authorization" in request.headers):
        return CHALLENGE
    if token and pushing and not token.allows(REPO, "contents=write"):
        return Response(
            403, f"Permission to {REPO}.git denied to {token.account.login}.\n".encode()
        )
    if token and service[1] == "git-receive-pack":
        with state.locked():
            return _receive(state, request, token)
    with state.locked():
        if service[1] == "info/refs":
            return advertise(state.store, request, "receive-pack" if pushing else "upload-pack")
        refusal = _refuse_fetch(state, token)
    return refusal or serve(state.store, request, "upload-pack")  # beside other requests


def _refuse_fetch(state: State, token: Token | None) -> Response | None:
    throttle = "" if token else state.faults.anonymous_git
    if throttle == "401":
        return CHALLENGE
    if not throttle and not state.faults.take("refused_fetches"):
        return None
    reason = b"Unauthenticated downloads are being limited" if throttle else b"Try again later"
    headers = {"Content-Type": "application/x-git-upload-pack-result"}
    return Response(200, packet(b"ERR " + reason), headers)


def _token(state: State, request: Request) -> Token | None:
    for token in list(state.hub.tokens.values()):
        basic = b64encode(f"x-access-token:{token.secret}".encode()).decode()
        if request.headers.get("authorization", "").partition(" ")[2] == basic:
            return token
    return None


def _receive(state: State, request: Request, token: Token) -> Response:
    refs = _pushed_refs(request.body)
    if f"refs/heads/{MAIN}" in refs and token.account.role != "admin":
        return _decline(state, request, refs, "protected branch hook declined")
    if refs and state.faults.take("refused_pushes"):
        return _decline(state, request, refs, "push declined due to repository rule violations")
    if refs and state.faults.take("timed_out_pushes"):
        return _decline(state, request, refs, TIMED_OUT)
    if "workflow" not in (token.scopes or ["workflow"]) and _brings_a_workflow(state, request):
        return _decline(state, request, refs, NO_WORKFLOW_SCOPE)
    branches = [ref.removeprefix("refs/heads/") for ref in refs]
    before = {branch: state.store.branch(branch) for branch in branches}
    response = serve(state.store, request, "receive-pack")
    state.ledger.force_pushes += b" non-fast-forward\n" in response.body
    state.ledger.writes_refused += b"ng refs/" in response.body
    for branch, old in before.items():
        if state.store.branch(branch) != old:
            state.ledger.writes += 1
            state.hub.branch_moved(branch, old, token.account.login)
    return response


def _brings_a_workflow(state: State, request: Request) -> bool:
    """Whether a commit that the push adds to main's history changes a workflow."""
    store, start = state.store, request.body.find(b"0000PACK")
    if start < 0:
        return False
    unpack = ["git", f"--git-dir={store.path}", "unpack-objects", "-q"]
    subprocess.run(unpack, input=request.body[start + 4 :], check=True)
    head = request.body[45:85].decode()  # after the packet's length and the old commit
    return any(
        store.differs(str(store.get(sha).parent_ids[0]), sha, WORKFLOWS)
        for sha in store.between(store.main, head)
    )


def _pushed_refs(body: bytes) -> list[str]:
    """A push opens with a packet for each ref, and then an empty one."""
    refs, at = [], 0
    while re.fullmatch(rb"[0-9a-f]{4}", body[at : at + 4]) and (size := int(body[at : at + 4], 16)):
        if command := COMMAND.match(body[at + 4 : at + size]):
            refs.append(command[1].decode())
        at += size
    return refs


def _decline(state: State, request: Request, refs: list[str], reason: str) -> Response:
    """The request succeeds: only the report inside it says that the refs were refused."""
    state.ledger.writes_refused += 1
    lines = [b"unpack ok\n", *(f"ng {ref} {reason}\n".encode() for ref in refs)]
    report = b"".join(map(packet, lines)) + b"0000"
    if b"side-band-64k" in request.body[:1000]:
        report = packet(b"\x01" + report) + b"0000"
    return Response(200, report, {"Content-Type": "application/x-git-receive-pack-result"})
