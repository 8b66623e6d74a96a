"""The revision under test, and its import into a sandbox."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from reingest.errors import BadInput
from reingest.git.history import Commit, History, read_file
from reingest.sandbox.conformance.runner.workflow_file import (
    WORKFLOW_DIRECTORY,
    WorkflowFile,
    parse_workflow,
)
from reingest.sandbox.github.model import MAIN
from reingest.sandbox.upstream import planner
from reingest.sandbox.upstream.mixes import detect_mix
from reingest.sandbox.world import World
from reingest.settings import Settings
from reingest.upstream.fingerprint import compute_fingerprint

SWEEP_WORKFLOW = "run-sweep.yml"
PUBLISHING_WORKFLOWS = ("merge-ingest.yml", "recover-reused-ingest.yml")
WORKFLOWS = (SWEEP_WORKFLOW, *PUBLISHING_WORKFLOWS)
PR_NUMBER = re.compile(rb"/pull/([0-9]{1,6})\b")


@dataclass(frozen=True)
class Revision:
    git_directory: Path
    commit: Commit

    @classmethod
    def resolve(cls, clone: Path, ref: str) -> "Revision":
        """Raises `BadInput` unless `ref` has its full history and the workflows under test."""
        history = History.open(clone)
        commit = history.commit(ref)
        if history.repo.is_shallow:
            raise BadInput(f"{clone} is a shallow clone; run `git fetch --unshallow` in it first")
        for path in (f"{WORKFLOW_DIRECTORY}/{name}" for name in WORKFLOWS):
            if read_file(commit, path) is None:
                raise BadInput(f"{ref} has no {path}, which this check executes")
        return cls(Path(history.repo.path), commit)

    @property
    def sha(self) -> str:
        return str(self.commit.id)

    @property
    def fingerprint(self) -> str:
        return compute_fingerprint(self.commit, Settings())

    def read_workflow(self, name: str) -> WorkflowFile:
        return parse_workflow(name, read_file(self.commit, f"{WORKFLOW_DIRECTORY}/{name}") or b"")

    def import_into(self, world: World) -> None:
        """Make this revision the `main` of `world`, under the model's rules for its tree."""
        self._copy_objects(world.store.path)
        world.store.point(f"refs/heads/{MAIN}", self.sha)
        world.mix = detect_mix(world.store, self.sha)
        world.app_version = world.mix.app_version
        pr_numbers = PR_NUMBER.findall(planner.changelog_at(world.store, self.sha))
        world.hub.next_number = max(map(int, pr_numbers), default=0) + 1000
        for config in planner.configs_at(world.store, self.sha).values():
            world.dashboard.learn(config["model-prefix"])

    def _copy_objects(self, repository: Path) -> None:
        """Copy the history, since git would update the mtime of a borrowed pack in the clone."""
        link = self.git_directory / "commondir"  # exists in a linked work tree
        common_directory = self.git_directory / (link.read_text().strip() if link.exists() else "")
        objects = json.dumps(str(common_directory.resolve() / "objects"), ensure_ascii=False)
        result = subprocess.run(
            ["git", "--git-dir=.", "pack-objects", "--revs", "objects/pack/pack"],
            cwd=repository,
            env={
                "PATH": os.pathsep.join(os.get_exec_path()),
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects,  # quoted, since it may have a colon
            },
            input=f"{self.sha}\n",
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise BadInput(
                f"{self.git_directory} lacks objects of {self.sha}, as a partial clone does; "
                f"use a full clone ({result.stderr.strip()})"
            )
