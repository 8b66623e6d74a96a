"""A bare cache of the base branch, plus the few other commits that were asked for.

Each fetch ends by sealing the folder. One that no longer fits its seal was damaged, or left by a
killed fetch, and is fetched anew.
"""

import fcntl
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pygit2

from reingest.cache import discard, make_folder
from reingest.errors import BadInput
from reingest.git.history import Commit, History
from reingest.git.remote import Remote

# Every fetch adds a pack and libgit2 never joins them. Starting over costs a few seconds.
MOST_PACKS = 500
_SEAL = "seal"
_PACKS = "objects/pack/pack-*"
_SHA1_BYTES = 20
_CHUNK_BYTES = 1024 * 1024


class Mirror:
    def __init__(self, folder: Path, remote: Remote, base_branch: str) -> None:
        make_folder(folder)
        self.remote = remote
        self._path = folder / f"{hashlib.sha256(remote.url.encode()).hexdigest()[:16]}.git"
        self._base_branch = base_branch
        with self._exclusively():
            if not self._is_sound():
                discard(self._path)
                pygit2.init_repository(self._path, bare=True)
                self._seal()
            self.history = History.open(self._path)

    def fetch_base(self) -> Commit:
        """The tip of the base branch, as of now."""
        return self.fetch_with_base()[0]

    def last_base(self) -> Commit:
        """Returns the tip of the base branch as it was last fetched, or else fetches it."""
        return self.history.find(f"refs/heads/{self._base_branch}") or self.fetch_base()

    def fetch_with_base(self, branch: str = "") -> tuple[Commit, Commit | None]:
        """The tips of the base branch and, if it exists, of another, as of one moment."""
        base, other = self._fetch_refs(f"refs/heads/{branch}" if branch else "")
        if base is None:
            raise BadInput(f"{self.remote.url} has no branch {self._base_branch}; set base_branch")
        return base, other

    def fetch_tag(self, tag: str) -> Commit | None:
        return self._fetch_refs(f"refs/tags/{tag}")[1]

    def fetch_commit(self, sha: str) -> Commit | None:
        """Any commit that the server still has, in a branch or not."""
        if self.history.find(sha) is None and re.fullmatch("[0-9a-f]{40}", sha):
            with self._fetching():
                self.remote.fetch_if_present(self.history.repo, sha)
        return self.history.find(sha)

    def _fetch_refs(self, other: str) -> tuple[Commit | None, Commit | None]:
        base, repo = f"refs/heads/{self._base_branch}", self.history.repo
        with self._fetching():
            self._forget(other, keep=base)
            self.remote.fetch(repo, [f"+{ref}:{ref}" for ref in (base, other) if ref])
            tips = self.history.find(base), self.history.find(other) if other else None
            self._forget(other, keep=base)
        return tips

    def _forget(self, ref: str, keep: str) -> None:
        """Else it would outlive the real one."""
        if ref not in ("", keep) and (found := self.history.repo.references.get(ref)):
            found.delete()

    @contextmanager
    def _fetching(self) -> Iterator[None]:
        with self._exclusively():
            was_sealed = self._is_sealed()
            yield
            if was_sealed:  # damage that came while this run was going is the next one's to see
                self._seal()

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        path = self._path.with_suffix(".lock")
        make_folder(path.parent)
        if path.is_dir():
            discard(path)
        with path.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _is_sound(self) -> bool:
        if not self._is_sealed() or len(list(self._path.glob(f"{_PACKS}.pack"))) > MOST_PACKS:
            return False
        try:
            return all(map(_checksum_holds, self._path.glob(_PACKS)))
        except OSError:
            return False

    def _seal(self) -> None:
        (self._path / _SEAL).write_bytes(self._fingerprint())

    def _is_sealed(self) -> bool:
        try:
            return (self._path / _SEAL).read_bytes() == self._fingerprint()
        except OSError:
            return False

    def _fingerprint(self) -> bytes:
        """Of every name, and of every content but the packs', which carry their own checksums."""
        digest = hashlib.sha256()
        for path in sorted(set(self._path.rglob("*")) - {self._path / _SEAL}):
            content = path.is_dir() or path.match(_PACKS) or path.read_bytes()
            digest.update(repr((path.relative_to(self._path).parts, content)).encode())
        return digest.digest()


def _checksum_holds(path: Path) -> bool:
    digest, left = hashlib.sha1(), max(0, path.stat().st_size - _SHA1_BYTES)
    with path.open("rb") as file:
        while chunk := file.read(min(left, _CHUNK_BYTES)):
            digest.update(chunk)
            left -= len(chunk)
        return digest.digest() == file.read()
