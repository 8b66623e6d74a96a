"""What runs uploaded."""

from collections.abc import Iterable

from reingest.sandbox.api import shapes
from reingest.sandbox.api.routing import BOTH_REPOS, Call, Routes
from reingest.sandbox.api.runs import READ, find_run
from reingest.sandbox.github.model import Refusal, id_of, not_found
from reingest.sandbox.github.runs import Artifact
from reingest.sandbox.origins.downloads import redirect
from reingest.sandbox.wire import Json, Response

ROUTES = Routes()


@ROUTES.on("GET /actions/artifacts", READ, BOTH_REPOS)
def list_artifacts(call: Call) -> Json:
    newest_first = reversed(call.state.actions.artifacts.values())
    return _listing(call, (each for each in newest_first if each.run.workflow.repo == call.repo))


@ROUTES.on("GET /actions/runs/{id}/artifacts", READ, BOTH_REPOS)
def list_run_artifacts(call: Call) -> Json:
    return _listing(call, reversed(find_run(call).artifacts))


@ROUTES.on("GET /actions/artifacts/{id}/zip", READ, BOTH_REPOS)
def download(call: Call) -> Response:
    artifact = call.find(call.state.actions.artifacts)
    if call.user and artifact.run.workflow.repo != call.repo:
        raise not_found()
    if artifact.expires_at <= call.state.now:
        raise Refusal(410, "Artifact has expired")
    return redirect(call.state, f"{artifact.id}.zip", artifact.archive, "application/zip")


def _listing(call: Call, artifacts: Iterable[Artifact]) -> Json:
    named = [each for each in artifacts if call.query.get("name", each.name) == each.name]
    return call.counted("artifacts", named, _artifact)


def _artifact(call: Call, artifact: Artifact) -> Json:
    url, run = f"{call.url}/actions/artifacts/{artifact.id}", artifact.run
    return {
        **shapes.node("A", artifact.id),
        "name": artifact.name,
        "size_in_bytes": artifact.size,
        "digest": artifact.digest,
        "expired": artifact.expires_at <= call.state.now,
        "created_at": artifact.created_at,
        "updated_at": artifact.created_at,
        "expires_at": artifact.expires_at,
        "url": url,
        "archive_download_url": f"{url}/zip",
        "workflow_run": {
            **dict.fromkeys(("repository_id", "head_repository_id"), id_of(call.repo)),
            "id": run.id,
            "head_branch": run.branch,
            "head_sha": run.event.sha,
        },
    }
