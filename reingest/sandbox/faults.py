"""What can go wrong. A number says how many more times it will."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from reingest.sandbox.wire import Request, Response, json_response

ALWAYS = 10**9

# A hook matches a pattern against "METHOD /path", or asks a function.
Match = str | Callable[[Request], bool]
PUSH = r"POST .*/git-receive-pack$"
OPEN_PR = r"POST .*/pulls$"
COMMENT = r"POST .*/comments$"
MERGE = r"PUT .*/merge$"
DISPATCH = r"POST .*/dispatches$"
ANY = ""

# An action is a reply to give instead, or a function that may return one.
Action = Response | Callable[[], object]
BAD_GATEWAY = Response(502, b"<html><h1>502 Bad Gateway</h1></html>", {"Content-Type": "text/html"})
SERVER_ERROR = json_response({"message": "Server Error"}, 500)
UNAVAILABLE = json_response({"message": "Service Unavailable"}, 503)
HANG_UP = Response(0)


def any_write(request: Request) -> bool:
    return request.is_write


def stall(real_seconds: float) -> Response:
    return Response(0, delay=real_seconds)


@dataclass
class Hook:
    applied: bool  # whether it waits until the request has had its effect
    match: Match
    action: Action
    nth: int
    times: int
    seen: int = 0

    @property
    def fired(self) -> bool:
        return self.seen >= self.nth

    def is_due(self, request: Request) -> bool:
        match = self.match
        if not (re.search(match, request.line) if isinstance(match, str) else match(request)):
            return False
        self.seen += 1
        return self.nth <= self.seen < self.nth + self.times

    def fire(self) -> Response | None:
        result = self.action if isinstance(self.action, Response) else self.action()
        return result if isinstance(result, Response) else None


@dataclass
class Faults:
    # GitHub
    # What an anonymous fetch gets after the list of refs: "401", an "ERR" packet, or "" (the pack).
    anonymous_git: str = "401"
    refused_fetches: int = 0  # with an ERR packet, whatever the token
    refused_pushes: int = 0
    timed_out_pushes: int = 0  # GitHub's check for workflow changes does not end in time
    early_cancels: int = 0  # a 409, as for a run that is not queued yet
    finds_run_first: bool = False  # a missing run is a 404 even to a token without the permission
    merges_without_run: int = 0
    merges_left_open: int = 0  # the commit reaches main, the PR stays open, the reply is a 500
    base_modified: int = 0  # the merge gets GitHub's passing 405
    vanishing_dispatches: int = 0
    vanishing_video_dispatches: int = 0
    refused_reruns: int = 0
    stuck_merge_runs: int = 0  # queued for good, with no job
    stuck_app_runs: int = 0
    cut_off_downloads: int = 0
    corrupt_downloads: int = 0
    checks_delay: float = 0  # seconds before a PR's sweep run appears
    e2e_delay: float = 0  # seconds before a dispatched sweep's run appears
    search_lag: float = 0  # seconds before a run is in a filtered list
    unindexed_runs: set[int] = field(default_factory=set)  # never in a filtered list
    lookup_lag: float = 0  # seconds before a merge commit maps to its PR
    mergeable_delay: float = 0  # seconds that `mergeable` stays null after it is first asked for

    # Workflows
    failing_steps: Counter[str] = field(default_factory=Counter)  # by the step's name
    failing_gpu_jobs: int = 0
    resultless_gpu_jobs: int = 0  # green, with nothing uploaded
    invalid_power_rows: int = 0  # uploaded with `require_power` true and `power_valid` 0

    # The app
    skipped_rows: int = 0
    zeroed_rows: int = 0  # stored, with every value 0
    altered_values: int = 0  # rows stored with half their `tput_per_gpu`
    failed_writes: int = 0  # ingests that store all rows, stay pending, and fail a later step
    unreadable_files: int = 0  # ingests that store all rows, stay pending, and succeed
    ingest_timeouts: int = 0  # ingests that time out after the rows, before evals and changelog
    warmup_timeouts: int = 0  # ingests that time out while warming caches, after the callback
    dropped_evals: int = 0
    dropped_traces: int = 0
    hidden_videos: bool = False  # its API does not say which it has stored
    stale_reads: int = 0  # of each dashboard URL, after each ingest

    hooks: list[Hook] = field(default_factory=list)

    def take(self, fault: str) -> bool:
        """Whether a counted fault strikes now."""
        left: int = getattr(self, fault)
        setattr(self, fault, max(left - 1, 0))
        return left > 0

    def breaks(self, step: str) -> bool:
        if self.failing_steps[step] <= 0:
            return False
        self.failing_steps[step] -= 1
        return True

    def before(self, match: Match, action: Action, *, nth: int = 1, times: int = 1) -> Hook:
        """Act ahead of a request. If the action gives a reply, the request has no effect."""
        self.hooks.append(Hook(False, match, action, nth, times))
        return self.hooks[-1]

    def after(self, match: Match, action: Action, *, nth: int = 1, times: int = 1) -> Hook:
        """Act once a request has had its effect. A reply hides the true one from the client."""
        self.hooks.append(Hook(True, match, action, nth, times))
        return self.hooks[-1]

    def flaky(self, rate: float, seed: int = 0) -> None:
        """Fail this share of the API's replies, half of them after the request had its effect."""
        dice = Random(seed)

        def fail() -> Response:
            return dice.choice([BAD_GATEWAY, SERVER_ERROR, UNAVAILABLE, HANG_UP])

        def share(chance: float) -> Match:
            return lambda request: request.origin == "api" and dice.random() < chance

        self.before(share(rate / 2), fail, times=ALWAYS)
        self.after(share(rate / (2 - rate)), fail, times=ALWAYS)
