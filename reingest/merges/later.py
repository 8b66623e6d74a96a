"""What later merges did about an earlier one: repeated it, recovered it, or reverted it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from reingest.cache import DiskCache
from reingest.git.history import Commit
from reingest.merges.merge import Merge


@dataclass(frozen=True)
class LaterMerges:
    recoveries: tuple[Merge, ...]  # oldest first
    reverted_by: Merge | None
    maybe_reverted_by: Merge | None
    removed_by: Merge | None  # took an entry out, without saying that it reverts
    reverted_recoveries: tuple[tuple[Merge, Merge], ...]  # the recovery and its revert
    other_repeats: tuple[Merge, ...]

    @property
    def publishing(self) -> list[Merge]:
        """A recovery by a one-off workflow adds no entry and has no run: only its rows can tell."""
        return [recovery for recovery in self.recoveries if recovery.changelog.entries]


def review_later_merges(original: Merge, later: Sequence[Merge]) -> LaterMerges:
    """Sorts out what the later merges, oldest first, did about the original."""
    recoveries = [merge for merge in later if merge.recovers(original)]
    in_force: list[Merge] = []  # without the reverts that were themselves reverted
    for merge in reversed(later):
        if not (merge.is_revert and any(revert.reverts(merge) for revert in in_force)):
            in_force.insert(0, merge)
    undone = tuple(
        (recovery, revert)
        for recovery in recoveries
        for revert in in_force
        if revert.may_revert(recovery) and not recovery.is_revert
    )
    others = [merge for merge in in_force if all(merge is not revert for _, revert in undone)]
    reverted_by = next((m for m in others if m.reverts(original)), None)
    standing = list(takewhile(lambda merge: merge is not reverted_by, later))
    return LaterMerges(
        recoveries=tuple(recovery for recovery in recoveries if recovery in standing),
        reverted_by=reverted_by,
        maybe_reverted_by=next((m for m in others if m.may_revert(original)), None),
        removed_by=next((m for m in others if m.changelog.removed and m.removes(original)), None),
        reverted_recoveries=undone,
        other_repeats=tuple(m for m in later if m.repeats(original) and m not in recoveries),
    )


def merges_after(newest_first: Iterable[Commit], sha: str, cache: DiskCache) -> list[Merge]:
    later = takewhile(lambda commit: str(commit.id) != sha, newest_first)
    return [Merge.of(commit, cache) for commit in later][::-1]
