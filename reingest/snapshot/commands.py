"""The commands that a snapshot's report suggests. Each repeats its keys and its mode."""

import shlex
from collections.abc import Iterable, Mapping

from reingest.settings import Settings
from reingest.snapshot.request import SnapshotRequest


def follow_command(run_id: int, *, smoke: bool) -> str:
    return f"reingest snapshot --run {run_id}{_mode(smoke)}"


def repeat_command(run_id: int, keys: Iterable[str], *, smoke: bool) -> str:
    return f"reingest snapshot --after {run_id}{_mode(smoke)} --config-keys {shlex.join(keys)}"


def format_start_command(
    keys: Iterable[str], request: SnapshotRequest, overrides: Mapping[str, str]
) -> str:
    """Return the command that repeats `request` with `keys` and the settings `overrides`."""
    options = _format_set_options(overrides)
    options += ["--after", request.after] if request.after else []
    options += ["--skip-ingest"] if request.skip_ingest else []
    return shlex.join(["reingest", "snapshot", *options, "--config-keys", *keys])


def format_setup_command(overrides: Mapping[str, str]) -> str:
    return shlex.join(["reingest", "setup", *_format_set_options(overrides)])


def format_manual_dispatch_command(inputs: Mapping[str, str], settings: Settings) -> str:
    options = ["--repo", settings.repo, "--ref", settings.base_branch]
    options += [word for name, value in inputs.items() for word in ("-f", f"{name}={value}")]
    return shlex.join(["gh", "workflow", "run", settings.e2e_workflow, *options])


def format_rerun_command(run_id: int, repo: str) -> str:
    """Return the command that re-runs the failed and cancelled jobs of the run `run_id`."""
    return f"gh run rerun {run_id} --failed --repo {repo}"


def _format_set_options(overrides: Mapping[str, str]) -> list[str]:
    return [word for name, value in overrides.items() for word in ("--set", f"{name}={value}")]


def _mode(smoke: bool) -> str:
    return " --skip-ingest" if smoke else ""
