"""Sweeps of fork PRs, which upstream starts by a dispatch from its base branch."""

import re
import zipfile
import zlib
from dataclasses import dataclass
from typing import IO, Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from reingest import limits
from reingest.errors import Unreadable
from reingest.github.models import Run
from reingest.settings import Settings

_TITLE = re.compile(r"e2e Test - External PR #(\d{1,9}) @ ([0-9a-f]{12})")
IDENTITY_ARTIFACT = "source-identity"
_IDENTITY_FILE = "source_identity.json"

FullSha = Annotated[str, StringConstraints(pattern="^[0-9a-f]{40}$")]


@dataclass(frozen=True)
class ForkTarget:
    pr: int
    short_sha: str  # the run's own head is the base branch, not what it tested


class SourceIdentity(BaseModel):
    """What a fork sweep recorded about itself. Upstream requires every field."""

    model_config = ConfigDict(strict=True, frozen=True)

    pr_number: int
    head_sha: FullSha
    merge_sha: FullSha
    evals_only: bool
    agentx_fast: bool
    all_evals: bool
    fail_fast: bool


def fork_run_target(run: Run, settings: Settings) -> ForkTarget | None:
    found = _TITLE.fullmatch(run.display_title)
    trusted = ("workflow_dispatch", settings.e2e_workflow, settings.base_branch)
    if found and (run.event, run.workflow, run.head_branch) == trusted:
        return ForkTarget(int(found[1]), found[2])
    return None


def parse_source_identity(archive: IO[bytes], fork: ForkTarget) -> SourceIdentity:
    """Raises `Unreadable` if the zip `archive` is malformed, or disagrees with `fork`."""
    name = f"{_IDENTITY_FILE} in artifact {IDENTITY_ARTIFACT}"
    try:
        with zipfile.ZipFile(archive) as bundle, bundle.open(_IDENTITY_FILE) as file:
            identity = SourceIdentity.model_validate_json(file.read(limits.MIB))
    except ValidationError as error:
        detail = error.errors()[0]
        cause = ": ".join([*map(str, detail["loc"]), detail["msg"]])
        raise Unreadable(f"{name} is malformed: {cause}") from None
    except (KeyError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise Unreadable(f"{name} is missing or cannot be unpacked") from None
    if identity.pr_number != fork.pr or not identity.head_sha.startswith(fork.short_sha):
        raise Unreadable(
            f"{name} records PR {identity.pr_number} at {identity.head_sha}, "
            f"but the run's title says PR {fork.pr} at {fork.short_sha}"
        )
    return identity
