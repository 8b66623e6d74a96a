"""Local implementations of the actions that a step can name in `uses:`."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from reingest.sandbox.conformance.runner.machine import Machine
from reingest.sandbox.github.actions import StepFailed
from reingest.sandbox.github.model import MAIN
from reingest.sandbox.github.runs import Run
from reingest.sandbox.state import State

CHECKOUT = "actions/checkout"
GITHUB_SCRIPT_HOST = Path(__file__).with_name("github_script.cjs")


@dataclass(frozen=True)
class ActionCall:
    state: State
    machine: Machine
    inputs: dict[str, str]
    variables: dict[str, str]

    @property
    def workspace(self) -> Path:
        return Path(self.variables["GITHUB_WORKSPACE"])

    @property
    def run(self) -> Run:
        return self.state.actions.runs[int(self.variables["GITHUB_RUN_ID"])]

    def set_output(self, name: str, value: object) -> None:
        with Path(self.variables["GITHUB_OUTPUT"]).open("a") as output_file:
            output_file.write(f"{name}={value}\n")


def parse_action_name(uses: str) -> str:
    return uses.partition("@")[0]


def call_action(uses: str, call: ActionCall) -> str:
    """Return the log of the action `uses`. Raises `StepFailed` if it fails or is unknown."""
    action = ACTIONS.get(parse_action_name(uses))
    if action is None:
        raise StepFailed(f"##[error]The runner does not implement the action {uses}")
    return action(call)


def _check_out(call: ActionCall) -> str:
    with call.state.locked():
        ref = call.inputs.get("ref") or call.variables["GITHUB_SHA"]
        sha, main = call.state.store.resolve(ref), call.state.store.main
    if sha is None:
        raise StepFailed(f"##[error]The ref {ref} does not exist")
    call.machine.run_git("update-ref", f"refs/remotes/origin/{MAIN}", main)
    call.machine.run_git("clean", "-ffdxq", "--exclude=__pycache__")
    call.set_output("commit", sha)
    return call.machine.run_git("checkout", "--quiet", "--force", "--detach", sha)


def _run_github_script(call: ActionCall) -> str:
    inputs = {"INPUT_JSON": json.dumps(call.inputs)}
    command = ["node", str(GITHUB_SCRIPT_HOST)]
    return call.machine.execute(command, call.workspace, call.variables | inputs)


def _upload_artifact(call: ActionCall) -> str:
    name, path = call.inputs.get("name", "artifact"), call.workspace / call.inputs["path"]
    files = dict(_read_files(path))
    if not files:
        message = f"No files were found with the provided path: {call.inputs['path']}"
        if call.inputs.get("if-no-files-found") == "error":
            raise StepFailed(f"##[error]{message}")
        return f"##[warning]{message}"
    with call.state.locked():
        call.set_output("artifact-id", call.state.actions.upload(call.run, name, files).id)
    return f"Uploaded the artifact {name}"


def _read_files(path: Path) -> Iterator[tuple[str, object]]:
    """Yield the files at `path` as `Artifact.files` holds them: JSON is parsed."""
    root = path if path.is_dir() else path.parent
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        content = file.read_bytes()
        try:
            yield str(file.relative_to(root)), json.loads(content)
        except ValueError:
            yield str(file.relative_to(root)), content


def _download_artifact(call: ActionCall) -> str:
    """Extract each matching artifact into its own directory, but a single match into `path`."""
    run_id = call.inputs.get("run-id") or call.run.id
    patterns = _expand_braces(call.inputs.get("name") or call.inputs.get("pattern") or "*")
    with call.state.locked():
        run = call.state.actions.runs.get(int(run_id))
        if run is None:
            raise StepFailed(f"##[error]The run {run_id} does not exist")
        artifacts = [
            artifact
            for name, artifact in run.kept(call.state.now).items()
            if any(fnmatchcase(name, pattern) for pattern in patterns)
        ]
    if not artifacts and call.inputs.get("name"):
        raise StepFailed(f"##[error]Artifact not found for name: {call.inputs['name']}")
    output_directory = call.workspace / call.inputs.get("path", "")
    for artifact in artifacts:
        subdirectory = artifact.name if len(artifacts) > 1 else ""
        ZipFile(BytesIO(artifact.archive)).extractall(output_directory / subdirectory)
    return f"Downloaded {len(artifacts)} artifact(s)"


def _expand_braces(pattern: str) -> list[str]:
    match = re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", pattern)
    if match is None:
        return [pattern]
    alternatives = (f"{match[1]}{choice}{match[3]}" for choice in match[2].split(","))
    return [expanded for alternative in alternatives for expanded in _expand_braces(alternative)]


ACTIONS: dict[str, Callable[[ActionCall], str]] = {
    CHECKOUT: _check_out,
    "actions/download-artifact": _download_artifact,
    "actions/github-script": _run_github_script,
    "actions/upload-artifact": _upload_artifact,
    "astral-sh/setup-uv": lambda call: "uv is a shim, and installs nothing",
}
