"""The stop for a base branch whose fingerprint has not passed the conformance check."""

import shlex

from reingest.findings import Finding
from reingest.findings.upstream import UPSTREAM_UNVERIFIED
from reingest.git.history import Commit, first_parent
from reingest.settings import Settings
from reingest.upstream.fingerprint import compute_fingerprint, is_verified, read_blob_ids


def check_fingerprint(main: Commit, settings: Settings) -> list[Finding]:
    """Returns `upstream-unverified` if the fingerprint of `main` is not verified.

    The finding does not name `main` itself, so its waiver outlasts unrelated commits.
    """
    fingerprint = compute_fingerprint(main, settings)
    if is_verified(fingerprint, settings):
        return []
    origin = _find_fingerprint_origin(main, fingerprint, settings)
    message = (
        f"The workflows and scripts on {settings.base_branch} have the fingerprint {fingerprint}, "
        "which has not passed the conformance check."
    )
    verified = _find_verified_ancestor(origin, settings)
    evidence = _list_changed_files(verified, origin, settings) if verified else []
    remedy = _format_remedy(origin, fingerprint, settings)
    return [UPSTREAM_UNVERIFIED(message, evidence, remedy=remedy)]


def _find_fingerprint_origin(commit: Commit, fingerprint: str, settings: Settings) -> Commit:
    """Returns the first-parent ancestor of `commit` since which `fingerprint` is unchanged."""
    while (parent := first_parent(commit)) and compute_fingerprint(parent, settings) == fingerprint:
        commit = parent
    return commit


def _find_verified_ancestor(commit: Commit, settings: Settings) -> Commit | None:
    while parent := first_parent(commit):
        if is_verified(compute_fingerprint(parent, settings), settings):
            return parent
        commit = parent
    return None


def _list_changed_files(verified: Commit, current: Commit, settings: Settings) -> list[str]:
    old_ids, new_ids = read_blob_ids(verified, settings), read_blob_ids(current, settings)
    return [
        f"{path} differs from the verified commit {str(verified.id)[:10]}"
        for path in sorted(old_ids | new_ids)
        if old_ids.get(path) != new_ids.get(path)
    ]


def _format_remedy(commit: Commit, fingerprint: str, settings: Settings) -> str:
    """The command makes its own clone, because a finding is read on other machines too."""
    url, directory = f"{settings.git_url}/{settings.repo}.git", f"upstream-{fingerprint}"
    return (
        f"Run `git clone {shlex.quote(url)} {directory}`, then "
        f"`reingest check upstream --git {directory} --ref {commit.id}`. If it passes, record that "
        f"with `reingest setup --set verified_upstream={fingerprint}`. If it fails, upgrade "
        "reingest."
    )
