"""The fingerprints that the sandbox passes to its clients as `verified_upstream`."""

from functools import cache

import pygit2

from reingest.sandbox.github.model import MAIN
from reingest.sandbox.github.store import Store
from reingest.sandbox.upstream.mixes import MIXES, Mix
from reingest.sandbox.upstream.trees import project_files
from reingest.settings import Settings
from reingest.upstream.fingerprint import compute_fingerprint, hash_blob_ids, list_fingerprint_paths


def list_verified_fingerprints(store: Store) -> list[str]:
    """Returns the fingerprint of every mix, and that of `main` if `store` borrows a real clone."""
    fingerprints = [_compute_mix_fingerprint(mix) for mix in MIXES]
    if (store.path / "objects/info/alternates").exists() and (main := store.branch(MAIN)):
        fingerprints.append(compute_fingerprint(store.get(main), Settings()))
    return fingerprints


@cache
def _compute_mix_fingerprint(mix: Mix) -> str:
    files = project_files(mix, keys=(), changelog="")
    paths = files.keys() & list_fingerprint_paths(Settings())
    return hash_blob_ids({path: str(pygit2.hash(files[path])) for path in paths})
