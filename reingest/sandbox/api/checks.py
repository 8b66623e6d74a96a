"""The check runs and statuses of a commit."""

from reingest.sandbox.api import shapes
from reingest.sandbox.api.routing import Call, Routes
from reingest.sandbox.github.model import Refusal, id_of, invalid
from reingest.sandbox.github.runs import Job
from reingest.sandbox.github.statuses import (
    DESCRIPTION_CHARACTERS,
    MOST_FOR_A_CONTEXT,
    STATES,
    PostedStatus,
)
from reingest.sandbox.wire import Json, Response, json_response

ROUTES = Routes()


@ROUTES.on("GET /commits/{ref*}/check-runs", "checks=read")
def list_check_runs(call: Call) -> Json:
    """A name repeats when several runs share the commit."""
    jobs = [
        job
        for run in call.state.actions.runs_at(_commit(call))
        for job in (run.all_jobs if call.query.get("filter") == "all" else run.jobs)
        if call.query.get("check_name", job.name) == job.name
    ]
    return call.counted("check_runs", jobs[::-1], _check_run)


@ROUTES.on("GET /commits/{ref*}/status", "statuses=read")
def get_status(call: Call) -> Json:
    sha = _commit(call)
    statuses, url = call.state.hub.statuses.get(sha, {}), f"{call.url}/commits/{sha}"
    states = {"failure" if state == "error" else state for state in statuses.values()}
    return {
        "state": next((s for s in ("failure", "pending", "success") if s in states), "pending"),
        "sha": sha,
        "total_count": len(statuses),
        "statuses": [_status(call, sha, context) for context in statuses],
        "repository": shapes.repository(call.api, call.repo),
        "commit_url": url,
        "url": f"{url}/status",
    }


@ROUTES.on("POST /statuses/{ref}", "statuses=write")
def create_status(call: Call) -> Response:
    hub, sha, context = call.state.hub, _commit(call), call.body.get("context", "default")
    state, description = call.require("state", str), call.body.get("description")
    earlier = hub.posted_statuses.setdefault((sha, context), [])
    if state not in STATES:
        raise invalid("state is not included in the list")
    if len(description or "") > DESCRIPTION_CHARACTERS or max(description or " ") > "\uffff":
        raise invalid("description is too long, or holds 4-byte Unicode")
    if len(earlier) >= MOST_FOR_A_CONTEXT:
        raise invalid("This SHA and context has reached the maximum number of statuses.")
    earlier.append(PostedStatus(state, description, call.body.get("target_url"), call.state.now))
    hub.statuses.setdefault(sha, {})[context] = state
    creator = {"creator": shapes.user(call.api, call.user.login)}
    return json_response(_status(call, sha, context) | creator, 201)


def _commit(call: Call) -> str:
    sha = call.state.store.resolve(call.params["ref"])
    if sha is None:
        raise Refusal(422, f"No commit found for SHA: {call.params['ref']}")
    return sha


def _check_run(call: Call, job: Job) -> Json:
    url = f"{call.url}/check-runs/{job.id}"
    output = {"annotations_count": 0, "annotations_url": f"{url}/annotations"}
    return {
        **shapes.node("CR", job.id),
        "name": job.name,
        "head_sha": job.run.event.sha,
        "status": job.status,
        "conclusion": job.conclusion,
        "started_at": job.started_at,
        "completed_at": job.completed_at,
        "check_suite": {"id": job.run.id},
        "output": dict.fromkeys(("title", "summary", "text")) | output,
        "external_id": None,
        "app": None,
        "pull_requests": [],
        "url": url,
        "html_url": job.url,
        "details_url": job.url,
    }


def _status(call: Call, sha: str, context: str) -> Json:
    hub = call.state.hub
    posted = next(reversed(hub.posted_statuses.get((sha, context), [])), None)
    return {
        **shapes.node("SC", id_of(context)),
        **dict.fromkeys(
            ("created_at", "updated_at"), posted.created_at if posted else shapes.FOUNDED
        ),
        "context": context,
        "state": hub.statuses[sha][context],
        "description": posted and posted.description,
        "target_url": posted and posted.target_url,
        "avatar_url": None,
        "url": f"{call.url}/commits/{sha}/statuses",
    }
