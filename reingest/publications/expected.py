"""What the base branch and the snapshots say should be published, in order."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import takewhile

from reingest.curves import snapshot_runs
from reingest.dashboard.curves import Curve, get_chart_line, spot_of_point
from reingest.errors import BadInput
from reingest.findings import Ending, Halt
from reingest.git.history import Commit, committed_at
from reingest.github.models import Run
from reingest.merges.ingest_scope import IngestScope, ingest_scope_of
from reingest.merges.later import LaterMerges, review_later_merges
from reingest.merges.lookup import ARTIFACT_RETENTION
from reingest.merges.merge import Merge
from reingest.services import Services
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import Point, expand, points_of


@dataclass(eq=False)
class Publication:
    """The results that one merge, or one snapshot, should put on the dashboard."""

    name: str
    place: tuple[int, int]
    """Its order among all publications. A recovery does not change it."""
    due_at: datetime
    points: Sequence[Point] = field(repr=False)
    curves: frozenset[Curve]

    def is_newer_than(self, other: "Publication") -> bool:
        """Whether it is due later. A recovery of the other is not, whatever entries it has."""
        is_recovery = (
            isinstance(self, MergePublication)
            and isinstance(other, MergePublication)
            and self.merge in other.carriers
        )
        return self.place > other.place and not is_recovery


@dataclass(eq=False)
class MergePublication(Publication):
    scope: IngestScope
    later: LaterMerges

    @property
    def merge(self) -> Merge:
        return self.scope.merge

    @property
    def carriers(self) -> list[Merge]:
        """The merges whose ingest can bring its results: itself, and then each recovery."""
        return [self.merge, *self.later.publishing]


@dataclass(eq=False)
class SnapshotPublication(Publication):
    run: Run

    @property
    def models(self) -> set[str]:
        return {str(point.fields["model-prefix"]).lower() for point in self.points}


class ExpectedPublications:
    """The publications of some merges, which are the newest of the base branch, oldest first."""

    def __init__(
        self,
        services: Services,
        main: Commit,
        merges: Sequence[Merge],
        since: datetime | None = None,
    ) -> None:
        """Snapshots count from `since`, which by default is the time of the first merge."""
        self.main, self.merges = main, merges
        self._since = since or committed_at(merges[0].commit)
        self._services = services
        self._places = {merge.sha: place for place, merge in enumerate(merges)}
        self._publications: dict[str, MergePublication | Ending] = {}

    def publication(self, merge: Merge) -> MergePublication | Ending:
        """Returns what a merge owes, or why it owes nothing. Raises `Halt` if that is unclear."""
        if merge.sha not in self._publications:
            scope = ingest_scope_of(merge, self.main, self._services.settings)
            made = scope if isinstance(scope, Ending) else self.publication_of(scope)
            self._publications[merge.sha] = made
        return self._publications[merge.sha]

    def publication_of(self, scope: IngestScope) -> MergePublication:
        merge = scope.merge
        points = [] if scope.is_evals_only else scope.points
        place, due_at = (self._place(merge), 0), committed_at(merge.commit)
        later = review_later_merges(merge, self._related(merge))
        made = MergePublication(
            merge.name, place, due_at, points, self._curves(points), scope, later
        )
        self._publications[merge.sha] = made
        return made

    def list_readable(self, merges: Iterable[Merge]) -> Iterator[MergePublication]:
        """Yields the publications of those merges that clearly have one."""
        for merge in merges:
            with suppress(Halt, BadInput):
                if isinstance(found := self.publication(merge), MergePublication):
                    yield found

    def listed(self, sha: str) -> Merge | None:
        """Finds one of these merges."""
        return self.merges[self._places[sha]] if sha in self._places else None

    def find_merge(self, sha: str) -> Merge | None:
        """Finds one of these merges, or an earlier one."""
        return self.listed(sha) or next((m for m in self._earlier if m.sha == sha), None)

    def merge_of_pr(self, number: int) -> Merge | None:
        return next((merge for merge in (*self.merges, *self._earlier) if merge.pr == number), None)

    def originals(self, merge: Merge) -> list[Merge]:
        """Returns the earlier merges that this one recovers, or brings back after a revert."""
        if merge.says_it_recovers is None and merge.changes_code and not merge.is_revert:
            return []
        found = {each.sha: each for key in _mentions(merge) for each in self._by_own_name[key]}
        earlier = (each for each in found.values() if self._place(each) < self._place(merge))
        return sorted(filter(merge.recovers, earlier), key=self._place)

    @cached_property
    def by_curve(self) -> dict[Curve, list[Publication]]:
        """The publications that plan a point on each curve, oldest first."""
        found: dict[Curve, list[Publication]] = defaultdict(list)
        every = [*self.list_readable(self.merges), *self.snapshots.values()]
        for publication in sorted(every, key=lambda each: each.place):
            for curve in publication.curves:
                found[curve].append(publication)
        return found

    def list_rivals(self, curve: Curve) -> list[Publication]:
        """Return the publications on `curve` or an interchangeable release's, oldest first."""
        return self._by_chart_line.get(get_chart_line(curve, self._services.names), [])

    @cached_property
    def _by_chart_line(self) -> dict[Hashable, list[Publication]]:
        by_line: dict[Hashable, set[Publication]] = defaultdict(set)
        for curve, publications in self.by_curve.items():
            by_line[get_chart_line(curve, self._services.names)].update(publications)
        return {line: sorted(rivals, key=lambda p: p.place) for line, rivals in by_line.items()}

    @cached_property
    def snapshots(self) -> dict[int, SnapshotPublication]:
        """The snapshots that were started for publication, by run id."""
        services, found = self._services, {}
        for snapshot in snapshot_runs.created_since(services, self._since):
            run, commit = snapshot.run, services.mirror.history.find(snapshot.label.commit)
            if commit is None or snapshot.label.smoke or run.conclusion == "cancelled":
                continue
            swept = self.find_merge(str(commit.id))
            if swept and services.github.can_write(run.actor):
                configs = MasterConfigs.at(commit)
                points = points_of(
                    j for k in snapshot.label.keys(configs) for j in expand(configs, k)
                )
                name, place = f"snapshot {run.id}", (self._place(swept), run.id)
                curves = self._curves(points)
                found[run.id] = SnapshotPublication(
                    name, place, run.created_at, points, curves, run
                )
        return found

    def _curves(self, points: Iterable[Point]) -> frozenset[Curve]:
        return frozenset(spot_of_point(point, self._services.names).curve for point in points)

    def _place(self, merge: Merge) -> int:
        place = self._places.get(merge.sha)
        return self._earlier_places[merge.sha] if place is None else place

    def _related(self, merge: Merge) -> list[Merge]:
        """The later merges that name or repeat this one, and those that name or repeat these."""
        found: dict[str, Merge] = {}
        unread = [merge]
        while unread:
            named = unread.pop()
            for later in (each for key in _own_names(named) for each in self._by_mention[key]):
                if later.sha not in found and self._place(later) > self._place(named):
                    found[later.sha] = later
                    unread.append(later)
        return sorted(found.values(), key=self._place)

    @cached_property
    def _by_mention(self) -> dict[str, list[Merge]]:
        found = defaultdict(list)
        for merge in self.merges:
            for key in _mentions(merge):
                found[key].append(merge)
        return found

    @cached_property
    def _by_own_name(self) -> dict[str, list[Merge]]:
        found = defaultdict(list)
        for merge in (*self._earlier, *self.merges):
            for key in _own_names(merge):
                found[key].append(merge)
        return found

    @cached_property
    def _earlier(self) -> list[Merge]:
        """The merges before these whose results one of these could still recover, newest first."""
        first = self.merges[0] if self.merges else None
        base, history = first.base if first else self.main, self._services.mirror.history
        if base is None:
            return []
        since = committed_at(first.commit if first else base) - ARTIFACT_RETENTION
        commits = history.first_parents(str(base.id))
        recent = takewhile(lambda commit: committed_at(commit) >= since, commits)
        return [Merge.of(commit, self._services.cache) for commit in recent]

    @cached_property
    def _earlier_places(self) -> dict[str, int]:
        return {merge.sha: -1 - number for number, merge in enumerate(self._earlier)}


def _own_names(merge: Merge) -> set[str]:
    """What another merge can mention this one by: its SHA, its PR, or one of its entries."""
    entries = (json.dumps(entry.content, sort_keys=True) for entry in merge.changelog.entries)
    return {merge.sha, *([str(merge.known_as)] if merge.known_as else []), *entries}


def _mentions(merge: Merge) -> set[str]:
    changed = (*merge.changelog.entries, *merge.changelog.removed)
    entries = (json.dumps(entry.content, sort_keys=True) for entry in changed)
    recovered = [str(merge.says_it_recovers)] if merge.says_it_recovers else []
    return {*entries, *recovered, *merge.named_as_reverted}
