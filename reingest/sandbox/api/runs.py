"""Workflow runs, their jobs and logs."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from reingest.sandbox.api import shapes
from reingest.sandbox.api.routing import BOTH_REPOS, Call, Routes, parse_time
from reingest.sandbox.github.model import APP_REPO, MAIN, Event, Refusal, id_of, invalid, not_found
from reingest.sandbox.github.runs import RETENTION, Job, Run
from reingest.sandbox.origins.downloads import redirect
from reingest.sandbox.upstream import app
from reingest.sandbox.wire import Json, Response, json_response

ROUTES = Routes()
READ, WRITE = "actions=read", "actions=write"
SEARCH_RESULTS = 1000
FILTERS: dict[str, Callable[[Run], Iterable[str | None]]] = {
    "actor": lambda run: [run.event.actor],
    "branch": lambda run: [run.branch],
    "event": lambda run: [run.event.name],
    "head_sha": lambda run: [run.event.sha],
    "status": lambda run: [run.status, run.conclusion],
}


@ROUTES.on("GET /actions/runs", READ, BOTH_REPOS)
def list_runs(call: Call) -> Json:
    return _search(call, _runs(call))


@ROUTES.on("GET /actions/workflows/{workflow}/runs", READ, BOTH_REPOS)
def list_workflow_runs(call: Call) -> Json:
    name = call.params["workflow"]
    runs = [r for r in _runs(call) if name in (r.workflow.file, str(id_of(r.workflow.file)))]
    if not runs and not _has_workflow(call, name):
        raise not_found()
    return _search(call, runs)


@ROUTES.on("POST /actions/workflows/{workflow}/dispatches", WRITE)
def start_workflow(call: Call) -> Json | Response:
    state, name, ref = call.state, call.params["workflow"], call.require("ref", str)
    if not _has_workflow(call, name):
        raise not_found()
    if name not in state.dispatchable:
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
    sha = state.store.branch(ref.removeprefix("refs/heads/"))
    if sha is None:
        raise Refusal(422, f"No ref found for: {ref}")
    event = Event("workflow_dispatch", call.user.login, sha, payload=call.body.get("inputs", {}))
    run = state.dispatchable[name](state, event)
    state.ledger.workflow_dispatches += 1
    if not call.body.get("return_run_details"):
        return Response(204)
    return {"workflow_run_id": run.id, "run_url": _url(call, run), "html_url": run.url}


@ROUTES.on("GET /actions/runs/{id}", READ, BOTH_REPOS)
def get_run(call: Call) -> Json:
    return _run(call, find_run(call))


@ROUTES.on("GET /actions/runs/{id}/attempts/(?P<attempt>[0-9]+)", READ, BOTH_REPOS)
def get_run_attempt(call: Call) -> Json:
    run, attempt = find_run(call), int(call.params["attempt"])
    if not 1 <= attempt <= run.attempt:
        raise not_found()
    return _run(call, run.get_attempt(attempt))


@ROUTES.on("GET /actions/runs/{id}/jobs", READ, BOTH_REPOS)
def list_jobs(call: Call) -> Json:
    run = find_run(call)
    return call.counted(
        "jobs", run.all_jobs if call.query.get("filter") == "all" else run.jobs, _job
    )


@ROUTES.on("GET /actions/jobs/{id}", READ, BOTH_REPOS)
def get_job(call: Call) -> Json:
    return _job(call, _find_job(call))


@ROUTES.on("GET /actions/jobs/{id}/logs", READ, BOTH_REPOS)
def get_log(call: Call) -> Response:
    job = _find_job(call)
    if call.user and job.conclusion in (None, "skipped"):
        raise not_found()
    if call.state.now - job.started_at > RETENTION:
        raise Refusal(410, "Gone")
    lines = (
        f"{at:%Y-%m-%dT%H:%M:%S.%f}0Z {line}\n"
        for at, text in job.log
        for line in text.splitlines()
    )
    return redirect(call.state, f"{job.id}.txt", "".join(lines).encode("utf-8-sig"), "text/plain")


@ROUTES.on("POST /actions/runs/{id}/(?P<force>force-|)cancel", WRITE, BOTH_REPOS)
def cancel(call: Call) -> Response:
    run = find_run(call)
    if call.state.faults.take("early_cancels"):
        raise Refusal(409, "Cannot cancel a workflow run that has not been queued yet.")
    call.state.actions.cancel(run, force=bool(call.params["force"]))
    return json_response({}, 202)


@ROUTES.on("POST /actions/runs/{id}/rerun(?P<failed>-failed-jobs|)", WRITE, BOTH_REPOS)
def rerun(call: Call) -> Response:
    run = find_run(call)
    if call.state.faults.take("refused_reruns"):
        raise Refusal(403, "This workflow run cannot be retried")
    call.state.actions.rerun(run, call.user.login, bool(call.params["failed"]))
    call.state.ledger.reruns += 1
    return json_response({}, 201)


def find_run(call: Call) -> Run:
    run = call.find(call.state.actions.runs)
    if run.workflow.repo != call.repo:
        raise not_found()
    return run


def _find_job(call: Call) -> Job:
    job = call.find(call.state.actions.jobs)
    if job.run.workflow.repo != call.repo:
        raise not_found()
    return job


def _runs(call: Call) -> list[Run]:
    return [r for r in reversed(call.state.actions.runs.values()) if r.workflow.repo == call.repo]


def _has_workflow(call: Call, file: str) -> bool:
    if call.repo == APP_REPO:
        return any(workflow.file == file for workflow in app.workflows(call.state))
    return call.state.store.read(call.state.store.main, f".github/workflows/{file}") is not None


def _search(call: Call, runs: list[Run]) -> Json:
    """A filtered list counts every match but hands out only the first thousand."""
    filters = [name for name in FILTERS if call.query.get(name)]
    for name in filters:
        runs = [run for run in runs if call.query[name] in FILTERS[name](run)]
    if created := call.query.get("created"):
        start, end = _period(created)
        runs = [run for run in runs if start <= run.created_at < end]
    if filters or created:
        faults = call.state.faults
        indexed_to = call.state.now - timedelta(seconds=faults.search_lag)
        runs = [r for r in runs if r.id not in faults.unindexed_runs]
        runs = [r for r in runs if not faults.search_lag or r.created_at <= indexed_to]
    reachable = runs[:SEARCH_RESULTS] if filters or created else runs
    return call.counted("workflow_runs", reachable, _run) | {"total_count": len(runs)}


def _period(text: str) -> tuple[datetime, datetime]:
    """GitHub's search syntax, where a date stands for its whole day and a time for its second."""
    always = parse_time("1970-01-01"), parse_time("9999-01-01")

    def span(bound: str) -> tuple[datetime, datetime]:
        if bound == "*":
            return always
        start = parse_time(bound)
        return start, start + (timedelta(seconds=1) if "T" in bound else timedelta(days=1))

    if ".." in text:
        first, _, last = text.partition("..")
        return span(first)[0], span(last)[1]
    parts = re.fullmatch(r"([<>]=?|)(.+)", text)
    if parts is None:
        raise invalid("created is malformed")
    start, end = span(parts[2])
    return {
        "": (start, end),
        ">": (end, always[1]),
        ">=": (start, always[1]),
        "<": (always[0], start),
        "<=": (always[0], end),
    }[parts[1]]


def _url(call: Call, run: Run) -> str:
    return f"{call.url}/actions/runs/{run.id}"


def _run(call: Call, run: Run) -> Json:
    url, repository = _url(call, run), shapes.repository(call.api, call.repo)
    return {
        **shapes.node("WFR", run.id),
        **shapes.links(url, "jobs logs cancel rerun artifacts check_suite"),
        "name": run.workflow.name,
        "display_title": run.title,
        "path": f".github/workflows/{run.workflow.file}",
        "workflow_id": id_of(run.workflow.file),
        "workflow_url": f"{call.url}/actions/workflows/{id_of(run.workflow.file)}",
        "check_suite_id": run.id,
        "run_number": run.id // 1000 % 1_000_000,
        "run_attempt": run.attempt,
        "event": run.event.name,
        "status": run.status,
        "conclusion": run.conclusion,
        "head_branch": run.branch,
        "head_sha": run.event.sha,
        "head_commit": _head_commit(call, run),
        "pull_requests": _open_pulls(call, run),
        "actor": shapes.user(call.api, run.event.actor),
        "triggering_actor": shapes.user(call.api, run.triggered_by),
        "created_at": run.created_at,
        "run_started_at": run.started_at,
        "updated_at": run.updated_at,
        "url": url,
        "html_url": run.url,
        "repository": repository,
        "head_repository": repository,
    }


def _head_commit(call: Call, run: Run) -> Json | None:
    store = call.state.store
    if call.repo == APP_REPO or store.resolve(run.event.sha) is None:
        return None
    commit = store.get(run.event.sha)
    return {
        "id": run.event.sha,
        "tree_id": str(commit.tree_id),
        "message": commit.message.strip(),
        "timestamp": datetime.fromtimestamp(commit.commit_time, UTC),
        "author": {"name": commit.author.name, "email": commit.author.email},
        "committer": {"name": commit.committer.name, "email": commit.committer.email},
    }


def _open_pulls(call: Call, run: Run) -> list[Json]:
    """Empty once the pull request is merged or its head has moved."""
    pr = run.event.pr
    if pr is None or not pr.is_open or pr.head != run.event.sha:
        return []
    repo = {"id": id_of(call.repo), "url": call.url, "name": call.repo.partition("/")[2]}
    return [
        {
            "id": pr.number,
            "number": pr.number,
            "url": f"{call.url}/pulls/{pr.number}",
            "head": {"ref": pr.branch, "sha": pr.head, "repo": repo},
            "base": {"ref": MAIN, "sha": call.state.store.main, "repo": repo},
        }
    ]


def _job(call: Call, job: Job) -> Json:
    steps = [
        {"name": name, "number": n, "status": "completed" if end else "queued", "conclusion": end}
        for n, (name, end) in enumerate(job.steps.items(), start=2)
    ]
    return {
        **shapes.node("CR", job.id),
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
        "name": job.name,
        "status": job.status,
        "conclusion": job.conclusion,
        "steps": steps,
        "labels": ["self-hosted" if job.on_gpu else "ubuntu-latest"],
        "run_id": job.run.id,
        "run_attempt": job.attempt,
        "workflow_name": job.run.workflow.name,
        "head_branch": job.run.branch,
        "head_sha": job.run.event.sha,
        "created_at": job.started_at,
        "started_at": job.started_at,
        "completed_at": job.completed_at,
        "url": f"{call.url}/actions/jobs/{job.id}",
        "run_url": _url(call, job.run),
        "check_run_url": f"{call.url}/check-runs/{job.id}",
        "html_url": job.url,
    }
