"""What a reply means. No I/O."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime

from reingest.errors import BadInput, Failure, TryLater
from reingest.text import one_line


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes
    next_page: str | None = None


class Refused(Failure):
    """The server understood and said no. Nothing was written."""

    def __init__(self, message: str, status: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason  # the server's own error message


class Forbidden(Refused, BadInput):
    """The token is wrong or lacks a permission, or the server denies anonymous access."""


class RateLimited(TryLater):
    """Nothing was written. `seconds` is None where the server did not say how long to wait."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


def raise_for_failure(reply: Reply, request: str, now: datetime, *, has_token: bool) -> None:
    """Raises the error that the reply stands for, unless it is a success."""
    status = reply.status
    if status < 300 or status == 304:
        return
    reason = _reason(reply.body)
    if status == 429 or (status == 403 and _is_rate_limit(reply, reason)):
        raise RateLimited(f"{request} is rate limited: {reason}", _seconds_to_wait(reply, now))
    if status >= 500 or status == 408:
        raise TryLater(f"{request} failed with HTTP {status}")
    if status in (401, 403) and not has_token:
        raise Forbidden(f"{request} was denied with HTTP {status}: {reason}", status)
    if status == 401:
        raise Forbidden(f"the token was refused ({reason}); set a valid one in GH_TOKEN", status)
    if status == 403:
        needed = reply.headers.get("x-accepted-github-permissions")
        fix = f"grant it {needed}" if needed else "use a token that may"
        raise Forbidden(f"the token may not {request} ({reason}); {fix}", status)
    if status < 400:
        raise Refused(f"{request} was redirected; set the repository's new name", status)
    raise Refused(f"{request} was refused with HTTP {status}: {reason}", status, reason)


def _is_rate_limit(reply: Reply, reason: str) -> bool:
    return (
        reply.headers.get("x-ratelimit-remaining") == "0"
        or "retry-after" in reply.headers
        or "rate limit" in reason.lower()
    )


def _seconds_to_wait(reply: Reply, now: datetime) -> float | None:
    headers = reply.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") != "0" or not reset.isdecimal():
        return None
    # The reset is on the server's clock, which may differ from ours.
    server_now = parsedate_to_datetime(headers["date"]) if "date" in headers else now
    return max(0.0, int(reset) - server_now.timestamp())


def _reason(body: bytes) -> str:
    try:
        error = json.loads(body)
        details = [
            e.get("message", "") if isinstance(e, dict) else e for e in error.get("errors", [])
        ]
        text = " ".join([error.get("message") or error["error"], *details])
    except (ValueError, KeyError, TypeError, AttributeError):
        # Not echoed: a storage host's error page repeats the signed URL.
        return "no reason given"
    return one_line(text)[:300]
