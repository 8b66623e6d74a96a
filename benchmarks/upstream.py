"""Our checks beside upstream's scripts, which are checked out of INFERENCEX_GIT for the run."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.inputs import TENFOLD, USUAL, Repository, Size
from benchmarks.measuring import REINGEST, CannotRun, Cost, scratch, typical
from benchmarks.tables import seconds, table
from benchmarks.terminal import unpack_artifacts
from reingest.clock import SystemClock
from reingest.sandbox.world import World

# PR 2707 appends one entry for one key. Later commits keep these scripts elsewhere.
MERGE = "843c6254ff69b567f772f6a5fd97675af3d04431"
SWEPT = "cb1f60b9f1a4ca7705aab274fe370885fc328736"  # its head, from the pull refs
KEY = "dsv4-fp4-b200-vllm-agentic-mtp"
COLUMNS = ("Ours", "CPU s", "Upstream's", "CPU s", "Theirs ÷ ours")
ARTIFACT_VALIDATOR = "validate_reusable_sweep_artifacts.py"


def report(seed: int) -> str:
    if not os.environ.get("INFERENCEX_GIT"):
        raise CannotRun("INFERENCEX_GIT names no clone of InferenceX")
    with scratch() as folder:
        checkout = _check_out(Path(os.environ["INFERENCEX_GIT"]), folder / "InferenceX")
        rows = _changelog_rows(checkout)
        for size in (USUAL, TENFOLD, TENFOLD.times(2)):
            rows.append(_artifacts_row(checkout, size, seed))
        return table(COLUMNS, [*rows, *_drift_rows(checkout)])


def _check_out(clone: Path, folder: Path) -> Path:
    subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", clone, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "-q", "--detach", MERGE], check=True)
    return folder


def _theirs(checkout: Path, script: str, *arguments: object) -> Cost:
    """Its scripts start one another as `python3`, which has to be the interpreter of this run."""
    path = f"PATH={Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return typical("env", path, sys.executable, f"utils/{script}", *arguments, cwd=checkout)


def _changelog_rows(checkout: Path) -> list[list[str]]:
    git = ("--git", checkout)
    scope = typical(REINGEST, "check", "scope", *git, MERGE)
    matrix = typical(REINGEST, "check", "matrix", *git, "--ref", MERGE, KEY)
    both = replace(scope, cpu=scope.cpu + matrix.cpu)
    audit = _theirs(checkout, "recover_failed_ingest.py", "audit-changelog", "--ref", MERGE)
    validator = "validate_perf_changelog.py"
    validation = _theirs(checkout, validator, "--base-ref", f"{MERGE}^", "--head-ref", MERGE)
    return [
        _row("`check scope`", scope, "audit-changelog", audit),
        _row("`check scope` and `check matrix`", both, validator, validation),
    ]


def _artifacts_row(checkout: Path, size: Size, seed: int) -> list[str]:
    with scratch() as folder:
        only_the_sweep = replace(size, changelog_bytes=0, keys=USUAL.keys)
        world = World(folder, SystemClock())
        swept = Repository.found(world, only_the_sweep, seed).swept
        unpack_artifacts(world.sweep(world.open_pr(*swept)), artifacts := folder / "artifacts")
        ours = typical(REINGEST, "check", "artifacts", artifacts, "--json")
        theirs = _theirs(checkout, ARTIFACT_VALIDATOR, "--artifacts-dir", artifacts)
    name = f"`check artifacts`, {ours.document['fixed']:,} points"
    return _row(name, ours, ARTIFACT_VALIDATOR, theirs)


def _drift_rows(checkout: Path) -> list[list[str]]:
    """Upstream leaves this to a person."""
    commits = ("--base", f"{MERGE}^", "--source", SWEPT, "--head", MERGE)
    drift = (REINGEST, "check", "drift", "--git", checkout, *commits)
    return [
        [name, seconds(typical(*drift, key).cpu), "", "", ""]
        for name, key in (("`check drift`", KEY), ("`check drift '*'`", "*"))
    ]


def _row(name: str, ours: Cost, script: str, theirs: Cost) -> list[str]:
    ratio = f"{theirs.cpu / ours.cpu:.1f}x"
    return [name, seconds(ours.cpu), f"`{script}`", seconds(theirs.cpu), ratio]
