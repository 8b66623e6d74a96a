"""Queries on the sandbox's request log, for the requests that reingest's operators sent."""

import json
import re
from datetime import timedelta

from reingest.sandbox.faults import COMMENT

OPERATORS = ("on-call", "second-on-call")
WORKFLOW_DISPATCH = r"POST .*/recover-reused-ingest.yml/dispatches$"
# The gap between a client's last reads and its write, in which it cannot see a concurrent change.
BLIND_REQUESTS = 5
BLIND_TIME = timedelta(minutes=3)


def is_app_dispatch(request):
    """Whether `request` sends an event. A permission probe uses the same path, with no payload."""
    return request.path.endswith("-app/dispatches") and b"client_payload" in request.body


def find_operator(exchange):
    """Return the login in `OPERATORS` whose token the request carries, or `None`."""
    authorization = exchange.request.headers.get("authorization", "")
    return next((login for login in OPERATORS if authorization.endswith(f"of-{login}")), None)


def list_replies(world, operator, start_index, end_index):
    """Return the exchanges in that range of `world.requests` that gave `operator` a result."""
    return [
        exchange
        for exchange in world.requests[start_index:end_index]
        if find_operator(exchange) == operator and exchange.response.status in (200, 304)
    ]


def list_bodies(world, predicate):
    """Return the index and JSON body of each request of an operator that meets `predicate`."""
    return [
        (index, json.loads(exchange.request.body))
        for index, exchange in enumerate(world.requests)
        if predicate(exchange.request) and find_operator(exchange)
    ]


def list_approvals(world):
    """Return each posted approval's request index and fields, even if its comment is deleted."""
    markers = (
        (index, re.match(r"<!-- reingest:v1 approval (.*) -->", body["body"]))
        for index, body in list_bodies(world, lambda request: re.search(COMMENT, request.line))
    )
    return [(index, json.loads(marker[1])) for index, marker in markers if marker]


def list_approved_attempts(world, run_id, end_index=None):
    """Return the attempts of `run_id` in the approvals that were posted before `end_index`."""
    return [
        fields["source_attempt"]
        for index, fields in list_approvals(world)
        if fields["source_run"] == run_id and (end_index is None or index < end_index)
    ]
