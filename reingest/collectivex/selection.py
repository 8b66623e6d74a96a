"""From a request to the commits that it means."""

import re

import pygit2

from reingest.collectivex.commits import (
    RESULTS_FOLDER,
    ResultsCommit,
    results_log,
)
from reingest.collectivex.context import IngestContext
from reingest.collectivex.settling import unsettled
from reingest.errors import BadInput
from reingest.git.history import Commit
from reingest.services import Services


def select(
    services: Services, context: IngestContext, history: list[ResultsCommit]
) -> list[ResultsCommit]:
    request = context.request
    if request.backfill:
        return history
    if request.new:
        return unsettled(services, context, history)
    revision, base = (
        request.sha.strip().lower() or request.ref.strip(),
        services.settings.base_branch,
    )
    if revision in ("", base):
        return history[-1:]
    newest = next(results_log(_resolve(services, revision, is_sha=bool(request.sha))), None)
    if newest is None:
        raise BadInput(f"no commit up to {revision} touches {RESULTS_FOLDER}")
    if not (found := [commit for commit in history if commit.sha == str(newest.id)]):
        raise BadInput(f"the results of {revision} are from {newest.id}, which is not on {base}")
    return found


def _resolve(services: Services, revision: str, *, is_sha: bool) -> Commit:
    commit = None if is_sha else _branch_or_tag(services, revision)
    if commit is None and re.fullmatch("[0-9a-f]{7,40}", revision):
        commit = services.mirror.fetch_commit(revision)
    if commit is None:
        raise BadInput(f"{revision} names no commit of {services.settings.repo}")
    return commit


def _branch_or_tag(services: Services, revision: str) -> Commit | None:
    mirror, name = services.mirror, re.sub("^refs/(heads|tags)/", "", revision)
    if not pygit2.reference_is_valid_name(f"refs/tags/{name}"):
        return None
    return mirror.fetch_with_base(name)[1] or mirror.fetch_tag(name)
