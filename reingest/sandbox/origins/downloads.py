"""The storage host that signed links point to. It refuses a request that carries a token."""

from dataclasses import replace
from datetime import timedelta
from secrets import token_urlsafe

from reingest.sandbox.state import State
from reingest.sandbox.wire import Request, Response

LINK_LIFE = timedelta(minutes=1)


def redirect(state: State, name: str, content: bytes, media_type: str) -> Response:
    signature, download = token_urlsafe(), Response(200, content, {"Content-Type": media_type})
    state.signed[signature] = (state.now + LINK_LIFE, download)
    return Response(302, headers={"Location": f"{state.urls['downloads']}/{name}?sig={signature}"})


def answer(state: State, request: Request) -> Response:
    with state.locked():
        if "authorization" in request.headers:
            state.ledger.tokens_leaked += 1
            return _error(400, "InvalidAuthenticationInfo")
        signed = state.signed.get(request.query.get("sig", ""))
        if signed is None or signed[0] < state.now:
            return _error(403, "AuthenticationFailed")
        return _artifact(state, signed[1]) if request.path.endswith(".zip") else signed[1]


def _artifact(state: State, download: Response) -> Response:
    state.ledger.artifact_downloads += 1
    state.ledger.artifact_bytes += len(download.body)
    if state.faults.take("cut_off_downloads"):
        return replace(download, cut_off=True)
    if state.faults.take("corrupt_downloads"):
        # A byte of the first file's date: the archive still opens, so only its digest tells.
        return replace(download, body=download.body[:10] + b"\x01" + download.body[11:])
    return download


def _error(status: int, code: str) -> Response:
    body = f'<?xml version="1.0"?><Error><Code>{code}</Code></Error>'
    return Response(status, body.encode(), {"Content-Type": "application/xml"})
