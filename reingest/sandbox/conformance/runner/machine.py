"""The machine on which steps run: temporary directories, a minimal environment and shims."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory, TemporaryFile

from reingest.errors import BadInput
from reingest.sandbox.api import gateway
from reingest.sandbox.github.actions import StepFailed
from reingest.sandbox.state import State
from reingest.sandbox.wire import UnixListener

PROCESS_TIMEOUT_SECONDS = 600
# Each tool's description, and a command that succeeds if its version is recent enough.
REQUIRED_TOOLS = {
    "bash": ("bash", "--version"),
    "git": ("git", "--version"),
    "jq": ("jq", "--version"),
    "node 18 or later": ("node", "--eval", "fetch"),
    "gh 2.48 or later (for `gh api --slurp`)": ("gh", "api", "--slurp", "--help"),
}
PYTHON_SHIM = f'exec {shlex.quote(sys.executable)} "$@"'
# `uv run OPTIONS python ARGUMENTS` installs nothing: reingest's own Python has the dependencies.
UV_SHIM = """\
while [ $# -gt 0 ]; do
  case $1 in python | python3) exec "$@" ;; esac
  shift
done
echo "the runner supports uv only as: uv run OPTIONS python ARGUMENTS" >&2
exit 127"""
SHIMS = {"python": PYTHON_SHIM, "python3": PYTHON_SHIM, "uv": UV_SHIM}


@dataclass(frozen=True)
class Machine:
    directory: Path
    environment: dict[str, str]

    @property
    def workspace(self) -> Path:
        """A clone of the sandbox's repository. All jobs share it, and run one at a time."""
        return self.directory / "workspace"

    def execute(self, command: Sequence[str], directory: Path, variables: Mapping[str, str]) -> str:
        """Return the stdout and stderr of `command`. Raises `StepFailed` unless it exits with 0."""
        with TemporaryFile(dir=self.directory) as log:
            try:
                exit_code = subprocess.call(
                    command,
                    cwd=directory,
                    env={**self.environment, **variables},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    timeout=PROCESS_TIMEOUT_SECONDS,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise StepFailed(f"##[error]{error}") from None
            log.seek(0)
            output = log.read().decode(errors="replace")
        if exit_code:
            raise StepFailed(f"{output}##[error]Process completed with exit code {exit_code}.")
        return output

    def run_git(self, *arguments: str) -> str:
        return self.execute(["git", *arguments], self.workspace, {})


@contextmanager
def open_machine(state: State) -> Iterator[Machine]:
    """Yield a machine whose `gh` and HTTP proxy are the API of `state`."""
    with TemporaryDirectory(prefix="reingest-runner-") as temporary_directory:
        directory, api_url = Path(temporary_directory), state.urls["api"]
        environment = _build_environment(directory) | {
            "GITHUB_API_URL": api_url,
            **dict.fromkeys(("http_proxy", "https_proxy"), api_url),
            "no_proxy": "127.0.0.1",
        }
        machine, socket_path = Machine(directory, environment), directory / "api.sock"
        for subdirectory in (directory / "bin", directory / "gh", machine.workspace):
            subdirectory.mkdir()
        for name, script in SHIMS.items():
            (directory / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (directory / "bin" / name).chmod(0o755)
        (directory / "gh/config.yml").write_text(f'version: "1"\nhttp_unix_socket: {socket_path}\n')
        machine.run_git("clone", "--shared", "--no-checkout", str(state.store.path), ".")
        answer = partial(gateway.answer, state)
        with closing(UnixListener(socket_path, "api", answer, state.timeline.clock)):
            yield machine


def require_tools() -> None:
    """Raise `BadInput` that names each of `REQUIRED_TOOLS` that is missing or too old."""
    with TemporaryDirectory(prefix="reingest-runner-") as directory:
        environment = _build_environment(Path(directory))
        missing_tools = [
            description
            for description, command in REQUIRED_TOOLS.items()
            if not which(command[0])
            or subprocess.run(command, env=environment, capture_output=True).returncode
        ]
    if missing_tools:
        raise BadInput(f"upstream's workflows need these on PATH: {', '.join(missing_tools)}")


def _build_environment(directory: Path) -> dict[str, str]:
    """Inherit only PATH, so that no step sees a token or a configuration of the user's."""
    return {
        "PATH": os.pathsep.join([str(directory / "bin"), *os.get_exec_path()]),
        "HOME": str(directory),
        "TMPDIR": str(directory),
        "LANG": "C.UTF-8",
        "DO_NOT_TRACK": "1",
        "GH_CONFIG_DIR": str(directory / "gh"),
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GIT_ALLOW_PROTOCOL": "file",
        "GIT_CONFIG_NOSYSTEM": "1",
    }
