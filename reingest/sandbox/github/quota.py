"""GitHub's primary and secondary rate limits."""

from dataclasses import dataclass
from datetime import datetime
from math import ceil

from reingest.sandbox.timeline import Timeline

HOUR = 3600
ANONYMOUS = ""


@dataclass
class Allowance:
    limit: int
    reset: int  # epoch seconds
    used: int = 0

    @property
    def remaining(self) -> int:
        return max(self.limit - self.used, 0)

    def figures(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("limit", "remaining", "reset", "used")}


@dataclass(frozen=True)
class Block:
    status: int
    message: str
    retry_after: int | None = None


class Quota:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._allowances: dict[str, Allowance] = {}
        self._exhausted_status = 403
        self._throttled_until: datetime = timeline.now
        self._throttled_status = 403
        self._says_how_long = True

    def of(self, login: str) -> Allowance:
        allowance = self._allowances.get(login)
        if allowance is None or allowance.reset <= self._timeline.now.timestamp():
            limit = 60 if login == ANONYMOUS else 5000
            allowance = self._allowances[login] = Allowance(limit, self._epoch_in(HOUR))
        return allowance

    def exhaust(self, login: str, seconds: float, status: int = 403) -> None:
        allowance = self.of(login)
        allowance.used, allowance.reset = allowance.limit, self._epoch_in(seconds)
        self._exhausted_status = status

    def throttle(self, seconds: float, status: int = 403, retry_after: bool = True) -> None:
        self._throttled_until = self._timeline.later(seconds)
        self._throttled_status, self._says_how_long = status, retry_after

    def block(self, login: str) -> Block | None:
        if not self.of(login).remaining:
            return Block(self._exhausted_status, "API rate limit exceeded")
        wait = ceil((self._throttled_until - self._timeline.now).total_seconds())
        if wait <= 0:
            return None
        message = "You have exceeded a secondary rate limit"
        return Block(self._throttled_status, message, wait if self._says_how_long else None)

    def _epoch_in(self, seconds: float) -> int:
        return ceil(self._timeline.later(seconds).timestamp())
