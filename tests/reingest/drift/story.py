"""A small repository in which a pull request is swept, edited and merged with main."""

from dataclasses import dataclass

import pygit2
from pygit2.enums import FileMode

from reingest.drift.judge import judge_drift
from reingest.git.history import History

AUTHOR = pygit2.Signature("contributor", "contributor@example.com", 1_800_000_000, 0)


@dataclass
class Special:
    mode: FileMode
    text: str


def link(target):
    return Special(FileMode.LINK, target)


def executable(text):
    return Special(FileMode.BLOB_EXECUTABLE, text)


def submodule(digit):
    return Special(FileMode.COMMIT, digit * 40)


class Story:
    """A change maps a path to its content, to None to delete it, or to `(find, replace)`."""

    def __init__(self, folder, files, key):
        self.repo = pygit2.init_repository(folder, bare=True)
        self.key = key
        self.main = self.head = self.source = self._commit(pygit2.Index(), files, [])

    def sweep(self, changes):
        self.source = self.edit(changes).head
        return self

    def edit(self, changes):
        self.head = self._commit(self._index(self.head), changes, [self.head])
        return self

    def advance_main(self, changes):
        self.main = self._commit(self._index(self.main), changes, [self.main])
        return self

    def merge_main(self, resolution=None):
        """A conflicted file starts as the pull request has it, and has to be resolved."""
        index, resolution = self.repo.merge_commits(self.head, self.main), resolution or {}
        for sides in list(index.conflicts or ()):
            path = next(side.path for side in sides if side)
            assert path in resolution, f"{path} conflicts"
            del index.conflicts[path]
            if sides[1]:
                index.add(sides[1])
        self.head = self._commit(index, resolution, [self.head, self.main])
        return self

    def rebase(self):
        merged = self.repo.merge_commits(self.head, self.main)
        self.head = self._commit(merged, {}, [self.main])
        return self

    def judge(self, *keys, **options):
        """As an open pull request and as its squash commit, which have to agree."""
        squash = self._commit(self.repo.merge_commits(self.head, self.main), {}, [self.main])
        opened, merged = (self.judge_head(head, *keys, **options) for head in (self.head, squash))
        assert opened.verdict == merged.verdict
        return merged

    def judge_head(self, head, *keys, **options):
        commits = {"base": self.main, "source": self.source, "head": str(head)}
        return judge_drift(History(self.repo), **commits, keys=keys or [self.key], **options)

    def _index(self, commit):
        index = pygit2.Index()
        index.read_tree(self.repo[commit].tree)
        return index

    def _commit(self, index, changes, parents):
        for path, change in changes.items():
            if change is not None:
                index.add(self._entry(index, path, change))
            elif path in index:
                index.remove(path)
        tree = index.write_tree(self.repo)
        return str(self.repo.create_commit(None, AUTHOR, AUTHOR, "Edit", tree, parents))

    def _entry(self, index, path, change):
        if isinstance(change, tuple):
            text = self.repo[index[path].id].data.decode()
            assert text.count(change[0]) == 1, f"{change[0]!r} is not once in {path}"
            change = Special(index[path].mode, text.replace(*change))
        elif not isinstance(change, Special):
            change = Special(FileMode.BLOB, change)
        if change.mode == FileMode.COMMIT:
            return pygit2.IndexEntry(path, pygit2.Oid(hex=change.text), change.mode)
        data = change.text if isinstance(change.text, bytes) else change.text.encode()
        return pygit2.IndexEntry(path, self.repo.create_blob(data), change.mode)


def ids(drift):
    return [finding.id for finding in drift.findings]


def evidence(drift):
    return "\n".join(item for finding in drift.findings for item in finding.evidence)
