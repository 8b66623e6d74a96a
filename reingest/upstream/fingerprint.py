"""The fingerprint of an InferenceX revision: a hash of the files on which a repair depends."""

import hashlib
from collections.abc import Mapping

from reingest.git.history import Commit, entry_at
from reingest.settings import FINGERPRINT_LENGTH, Settings

# The revisions on which `reingest check upstream` passed, by fingerprint. They are not the default
# of `verified_upstream`, because a stored block would then hide the list of a later release.
SHIPPED_REVISIONS = {
    "ef790ec5c583aa17": "b07838b2cceb71134700f10b43428395380debaf",
    "c5f1e1b6fb567e70": "9a496f299071f9360f9c7d0c4cc0cb4199964eac",
}

# In addition to the workflows that the settings name.
_WORKFLOW_FILES = (
    "recover-reused-ingest.yml",
    "reuse-sweep-comment.yml",
    "ingest-results-callback.yml",
)
# The project's root directory in the current layout, and in the earlier one.
_PROJECT_ROOTS = ("inferencex-e2e/", "")
# The matrix generator and the recipe binder are excluded: they change with most new recipes, and
# determine which points a sweep has, not how a merge is published.
_PROJECT_FILES = (
    # Pin resolution and source validation
    "infx/workflows/reuse.py",
    "infx/workflows/reuse_comment.py",
    "infx/workflows/sweep_runs.py",
    "utils/find_reusable_sweep_run.py",
    # The changelog check, the entry schema, and the planner that writes the ingest's metadata
    "infx/workflows/validate_perf_changelog.py",
    "infx/workflows/stack_base.py",
    "infx/matrix/validation.py",
    "infx/matrix/plan.py",
    "utils/validate_perf_changelog.py",
    "utils/matrix_logic/validation.py",
    "utils/process_changelog.py",
    # Video validation
    "infx/results/video_artifacts.py",
    "video-generation/specs/released_sets.py",
    # The comment that reports an ingest
    "infx/workflows/ingest_results_callback.py",
    # Shared by the files above
    "infx/__init__.py",
    "infx/config.py",
    "infx/github.py",
    "infx/yamlio.py",
    "infx/workflows/__init__.py",
    "infx/workflows/actions.py",
    "benchmarks/check_env.sh",
)


def list_fingerprint_paths(settings: Settings) -> list[str]:
    """Returns the paths that the fingerprint covers. No revision has all of them."""
    workflows = (settings.sweep_workflow, settings.merge_workflow, *_WORKFLOW_FILES)
    return [
        *(f".github/workflows/{name}" for name in workflows),
        *(root + path for root in _PROJECT_ROOTS for path in _PROJECT_FILES),
    ]


def read_blob_ids(commit: Commit, settings: Settings) -> dict[str, str]:
    """Returns the blob id of each covered file that exists in `commit`, by path."""
    entries = {path: entry_at(commit, path) for path in list_fingerprint_paths(settings)}
    return {path: str(entry.id) for path, entry in entries.items() if entry is not None}


def hash_blob_ids(blob_ids: Mapping[str, str]) -> str:
    listing = "".join(f"{blob_id} {path}\n" for path, blob_id in sorted(blob_ids.items()))
    return hashlib.sha256(listing.encode()).hexdigest()[:FINGERPRINT_LENGTH]


def compute_fingerprint(commit: Commit, settings: Settings) -> str:
    return hash_blob_ids(read_blob_ids(commit, settings))


def is_verified(fingerprint: str, settings: Settings) -> bool:
    return fingerprint in SHIPPED_REVISIONS or fingerprint in settings.verified_upstream
