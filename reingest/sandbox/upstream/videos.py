"""Videos: a sweep's bundles, their check at the merge, and the app's workflow that stores them."""

import re

from reingest.sandbox.github.actions import Step, StepFailed
from reingest.sandbox.github.model import APP_REPO, Event
from reingest.sandbox.github.runs import Artifact, Process, Run, Workflow
from reingest.sandbox.state import State
from reingest.sandbox.upstream.results import fingerprint
from reingest.sandbox.wire import Json

PUBLISH = Workflow(APP_REPO, "h3-media.yml", "Publish H3 media")
EVENT_TYPE = "publish-video-results"
MANIFEST = "video-sweep-manifest"
SELECTION = "video-publication-selection"
BUNDLE = re.compile(r"h3-results-[0-9]+-[0-9]+-([0-9a-f]{64})")


def upload_manifest(state: State, run: Run, deployments: list[Json]) -> None:
    rows = [{"recipe-fingerprint": fingerprint(each)} for each in deployments]
    manifest = {
        "run-id": run.id,
        "run-attempt": run.attempt,
        "head": run.event.sha,
        "matrix": {"single_node": {"video": rows}},
    }
    state.actions.upload(run, MANIFEST, {"sweep_manifest.json": manifest})


def upload_bundle(state: State, run: Run, deployment: Json) -> None:
    name = f"h3-results-{run.id}-{run.attempt}-{fingerprint(deployment)}"
    state.actions.upload(run, name, {"manifest.json": {"artifact_name": name}}, bulk=60 * 2**20)


def bundles(state: State, run: Run) -> list[Artifact]:
    return [each for name, each in run.kept(state.now).items() if BUNDLE.fullmatch(name)]


def validate(state: State, source: Run) -> None:
    """Every deployment that the source's own manifest lists needs its bundle."""
    manifest = source.kept(state.now).get(MANIFEST)
    if manifest is None:
        raise StepFailed("Video sweep artifact validation failed: there is no manifest")
    rows = manifest.files["sweep_manifest.json"]["matrix"]["single_node"]["video"]
    if {row["recipe-fingerprint"] for row in rows} != {
        b.name[-64:] for b in bundles(state, source)
    }:
        raise StepFailed("Video sweep artifact validation failed: coverage mismatch")


def dispatch(state: State, payload: Json, by: str) -> None:
    source_id, merge_id = (str(payload.get(f"{role}_run_id", "")) for role in ("source", "merge"))
    if state.faults.take("vanishing_video_dispatches"):
        return

    def store() -> str:
        source = state.actions.runs.get(int(source_id)) if source_id.isdecimal() else None
        if source is None:
            raise StepFailed("H3 publication failed: HTTP 404")
        attempt = _get_selected_attempt(state, merge_id, str(payload.get("selection_artifact_id")))
        selected_bundles = bundles(state, source.get_attempt(attempt))
        state.stored_videos.setdefault(source.id, set()).update(selected_bundles)
        return f"env:\n  H3_RUN_ID: {source_id}\n  H3_MERGE_RUN_ID: {merge_id}"

    def script(run: Run) -> Process:
        if source_id and merge_id:
            persist = Step("Persist completed H3 artifacts", store)
            yield from state.actions.job(run, PUBLISH.name, 60, [persist])
        state.actions.skip(run, PUBLISH.name)

    event = Event("repository_dispatch", by, state.app_code.head.sha, EVENT_TYPE, payload=payload)
    state.actions.start(PUBLISH, event, EVENT_TYPE, script, 5)


def _get_selected_attempt(state: State, merge_id: str, selection_id: str) -> int:
    """Return the source attempt in the selection of a merge run that has not failed."""
    merge = state.actions.runs.get(int(merge_id)) if merge_id.isdecimal() else None
    selection = merge.kept(state.now).get(SELECTION) if merge else None
    if not (merge and selection and str(selection.id) == selection_id):
        raise StepFailed("H3 publication failed: the merge run has no such selection artifact")
    if merge.conclusion not in (None, "success"):
        raise StepFailed("H3 publication failed: the merge run did not succeed")
    return int(selection.files[f"{SELECTION}.json"]["source_run_attempt"])


def listing(state: State, run: Run) -> Json:
    """What the app says of a run's bundles. One that it has stored outlives GitHub's copy."""
    stored = state.stored_videos.get(run.id, set())
    uploads = {*stored, *(each for each in run.artifacts if BUNDLE.fullmatch(each.name))}
    artifacts = [
        {"id": each.id, "name": each.name}
        | ({"expired": False, "stored": True} if each in stored else {})
        for each in sorted(uploads, key=lambda each: each.id)
    ]
    return {"run": {"id": run.id}, "artifacts": artifacts}
