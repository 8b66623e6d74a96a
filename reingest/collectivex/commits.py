"""The commits that changed the results folder, their run ids and their files."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import pygit2

from reingest.collectivex.files import File
from reingest.git.history import Commit, entry_at

RESULTS_FOLDER = "collectivex/results"
RUN_ID_LIMIT = 10**10  # the table refuses this and more


@dataclass(frozen=True)
class ResultsCommit:
    sha: str
    time: int  # the committer's, in seconds
    run_id: int | None  # None when the time is too far ahead to give one


def results_history(tip: Commit) -> list[ResultsCommit]:
    """Lists the commits that change the results, oldest first, each with its run id.

    An id is the commit's time, raised where needed to keep the ids rising.
    """
    history, previous = [], 0
    for commit in reversed(list(results_log(tip))):
        run_id = max(commit.commit_time, previous + 1)
        fits = run_id < RUN_ID_LIMIT
        history.append(ResultsCommit(str(commit.id), commit.commit_time, run_id if fits else None))
        previous = run_id if fits else previous
    return history


def results_log(tip: Commit) -> Iterator[Commit]:
    """Yields what `git log -- collectivex/results` lists. The app numbers its runs by that."""
    arrival = count()
    queue = [(-tip.commit_time, next(arrival), tip)]
    seen = {tip.id}
    while queue:
        commit = heapq.heappop(queue)[2]
        folder, parents = _folder_id(commit), commit.parents
        alike = [parent for parent in parents if _folder_id(parent) == folder]
        if not alike and (parents or folder):
            yield commit
        for parent in alike[:1] or parents:
            if parent.id not in seen:
                seen.add(parent.id)
                heapq.heappush(queue, (-parent.commit_time, next(arrival), parent))


def files_at(repo: pygit2.Repository, sha: str) -> list[File] | None:
    """Lists the commit's result files. Returns None if the commit removed the folder."""
    folder = entry_at(repo[sha].peel(Commit), RESULTS_FOLDER)
    return list(_files_below(repo.odb, folder, "")) if isinstance(folder, pygit2.Tree) else None


def _files_below(odb: pygit2.Odb, tree: pygit2.Tree, prefix: str) -> Iterator[File]:
    for entry in tree:
        path = f"{prefix}{entry.name}"
        if isinstance(entry, pygit2.Tree):
            yield from _files_below(odb, entry, f"{path}/")
        elif isinstance(entry, pygit2.Blob) and path.endswith(".json"):
            size = odb.read_header(entry.id)[1]
            yield File(path, size, str(entry.id), partial(_read, odb, entry.id))


def _read(odb: pygit2.Odb, blob: pygit2.Oid) -> bytes:
    return odb.read(blob)[1]


def _folder_id(commit: Commit) -> pygit2.Oid | None:
    entry = entry_at(commit, RESULTS_FOLDER)
    return None if entry is None else entry.id
