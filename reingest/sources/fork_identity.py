"""Downloads what a fork sweep recorded about itself, and finds the commit that it tested."""

from collections.abc import Iterable
from io import BytesIO

from reingest.git.history import Commit
from reingest.github.models import Artifact
from reingest.services import Services
from reingest.upstream.forks import (
    IDENTITY_ARTIFACT,
    ForkTarget,
    SourceIdentity,
    parse_source_identity,
)


def find_source_identity(
    services: Services, fork: ForkTarget, artifacts: Iterable[Artifact]
) -> SourceIdentity | None:
    """Returns the identity among a fork sweep's unexpired `artifacts`, or None.

    Raises `Unreadable` if it is malformed, or names another PR or commit than `fork`.
    """
    artifact = next((a for a in artifacts if a.name == IDENTITY_ARTIFACT and not a.expired), None)
    if artifact is None:
        return None
    archive = BytesIO()
    services.github.actions.download(artifact, archive)
    return parse_source_identity(archive, fork)


def find_tested_commit(
    services: Services, fork: ForkTarget, identity: SourceIdentity | None
) -> Commit | None:
    """Returns the tested commit. Without `identity`, the PR's head must have been fetched."""
    mirror = services.mirror
    return (
        mirror.fetch_commit(identity.head_sha) if identity else mirror.history.find(fork.short_sha)
    )
