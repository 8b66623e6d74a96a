"""Finding the curves that show something other than what is due."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta

from reingest.curves.planned import plan_curves, planned_on
from reingest.curves.reading import DashboardUnreadable
from reingest.curves.shown import Layer, layers_of
from reingest.curves.stored import read_stored
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import Curve, Spot, spot_of_published
from reingest.errors import Unreadable
from reingest.findings.curves import PARTIAL_COVERAGE
from reingest.github.models import Run
from reingest.merges.approvals import read_record
from reingest.merges.preflight_record import accepted_before_merge
from reingest.publications.expected import MergePublication, Publication, SnapshotPublication
from reingest.publications.index import PublicationIndex
from reingest.scan.examining import Examined
from reingest.scan.probes import Probe
from reingest.scan.report import Dismissed, MergeVerdict, Problem, WrongCurve
from reingest.upstream.matrix.configs import MasterConfigs

SECONDS_TO_REFRESH = 2
SNAPSHOT_IS_PUBLISHED_WITHIN = timedelta(days=3)  # of its end. Until then it is on its way


def find_wrong_curves(
    index: PublicationIndex,
    examined: Mapping[Publication, Examined],
    since: date,
    dismissed: list[Dismissed],
    probes: list[Probe],
) -> list[WrongCurve]:
    """Judges each curve whose top run is dated in the window, and that has a run of ours.

    What would be wrong, had it not been dismissed, is added to `dismissed`, and what the
    dashboard returned for each wrong run to `probes`.
    Raises `Unreadable` if none is wrong, but a config that may feed one cannot be expanded.
    """
    check = _CurveCheck(index, examined, since)
    check.dismissed = dismissed
    if not any(check.wrong_curves()):
        if check.config_errors:
            raise Unreadable("; ".join(check.config_errors))
        return []
    index.services.pace.pause(SECONDS_TO_REFRESH)  # the first reply can be the old one
    check.reading = index.reading.again()
    wrong_curves = sorted(check.wrong_curves(), key=lambda wrong: (wrong.run, wrong.curve))
    for run_id, model in sorted(check.wrong_runs):
        probes.append(Probe.of(read_stored(check.reading, run_id, [model]), [model]))
    return wrong_curves


def judge_purge(
    index: PublicationIndex,
    examined: Mapping[Publication, Examined],
    since: date,
    run: int,
    after: Mapping[Curve, list[Layer]],
) -> tuple[list[WrongCurve], list[WrongCurve]]:
    """Judges these curves as they are, and as they would be. A purged run is no longer due."""
    check = _CurveCheck(index, examined, since)
    shown = check.reading.shown({curve.model for curve in after})
    names = check.reading.names
    check.add_external_runs(point for curve in after for point in check.reading.history(curve))
    now = list(check.judge({c: layers_of(shown[c], names) for c in after if c in shown}))
    purged = [each for each, found in check.examined.items() if found.runs == {run}]
    check.examined |= dict.fromkeys(purged, Examined(MergeVerdict(state="nothing-owed")))
    recent = {c: layers for c, layers in after.items() if layers and layers[-1].rank.day >= since}
    return now, list(check.judge(recent))


class _CurveCheck:
    def __init__(
        self, index: PublicationIndex, examined: Mapping[Publication, Examined], since: date
    ) -> None:
        self.index, self.reading, self.since = index, index.reading, since
        snapshots = index.expected.snapshots.values()
        self.dismissed: list[Dismissed] = []
        self.config_errors: list[str] = []
        self.wrong_runs: set[tuple[int, str]] = set()  # each with a model
        self.external_runs: set[int | None] = {None}  # of other repositories, or not of GitHub
        self.examined = dict(examined)
        self.examined |= {each: self._examine_snapshot(each) for each in snapshots}
        self.owners: dict[int | None, Publication | None] = {
            run: publication
            for publication, found in reversed(self.examined.items())
            for run in found.runs
        }
        self.configs, names = MasterConfigs.at(index.expected.main), self.reading.names
        self.shown_models = {*names.display, *map(names.model_key, names.overrides)}

    def wrong_curves(self) -> Iterator[WrongCurve]:
        recent = {c: points for c, points in self._shown().items() if self._is_recent(c, points)}
        return self.judge({c: layers_of(recent[c], self.reading.names) for c in recent})

    def judge(self, shown: Mapping[Curve, list[Layer]]) -> Iterator[WrongCurve]:
        planned: dict[Curve, dict[Spot, set[str]]] = defaultdict(dict)
        expanded = plan_curves(shown.keys(), self.configs, self.reading.names)
        self.config_errors = expanded.list_errors(shown)
        for spot, alike in expanded.points.items():
            planned[spot.curve][spot] = {point.key for point in alike}
        for curve, layers in shown.items():
            has_own_run = any(layer.run not in self.external_runs for layer in layers)
            if has_own_run and (wrong := self._judge(curve, layers, planned[curve])):
                self.wrong_runs.add((wrong.run, curve.model))
                yield wrong

    def _shown(self) -> dict[Curve, list[PublishedPoint]]:
        """Reads every model that the app names. One that it has only just named may be refused."""
        due = {curve.model for curve in self.index.expected.by_curve}
        shown = self.reading.shown(due & self.shown_models)
        for model in self.shown_models - due:
            with suppress(DashboardUnreadable):
                shown = self.reading.shown([model]) | shown
        self.add_external_runs(point for points in shown.values() for point in points)
        return shown

    def add_external_runs(self, points: Iterable[PublishedPoint]) -> None:
        runs_url = f"/{self.index.services.settings.repo}/actions/runs/".lower()
        self.external_runs |= {
            point.run_id for point in points if runs_url not in (point.run_url or "").lower()
        }

    def _is_recent(self, curve: Curve, points: Sequence[PublishedPoint]) -> bool:
        is_in_window = max(point.date for point in points) >= self.since
        return is_in_window or self._lost_snapshot(curve) is not None

    def _judge(
        self, curve: Curve, layers: list[Layer], planned: Mapping[Spot, set[str]]
    ) -> WrongCurve | None:
        problems = self._problems(curve, layers, planned)
        return next((wrong for wrong in problems if not self._is_dismissed(wrong)), None)

    def _is_dismissed(self, wrong: WrongCurve) -> bool:
        owner = self.owners.get(wrong.run)
        merge = owner.merge if isinstance(owner, MergePublication) else None
        if dismissal := self.index.find_dismissal(merge or wrong.run):
            entry = Dismissed.of(merge.name if merge else f"run {wrong.run}", wrong.pr, dismissal)
            self.dismissed += [] if entry in self.dismissed else [entry]
        return dismissal is not None

    def _problems(
        self, curve: Curve, layers: list[Layer], planned: Mapping[Spot, set[str]]
    ) -> Iterator[WrongCurve]:
        """Yields what is wrong with the curve, the worst first."""
        own_layers = [layer for layer in layers if layer.run not in self.external_runs]
        top, owners = own_layers[-1], [self._owner(layer) for layer in own_layers]
        recent = [
            pair for pair in zip(own_layers, owners, strict=True) if pair[0].rank.day >= self.since
        ]
        for layer, owner in reversed(recent):
            if owner is None and self.index.find_merge(layer) is None:
                yield self._wrong("stray-on-show", curve, layer)
        for layer, owner in reversed(recent):
            if isinstance(owner, MergePublication) and owner.later.reverted_by:
                yield self._wrong("reverted-on-show", curve, layer)
        if snapshot := self._lost_snapshot(curve):
            wrong = self._wrong("older-on-show", curve, top)
            wrong.remedy = _way_to_publish(snapshot)
            yield wrong
        on_top = owners[-1]
        if on_top is None:
            return  # the scan lists its merge as unknown
        due = self._due_on(curve)
        unseen = [each for each in due if each.is_newer_than(on_top) and each not in owners]
        if any(self.examined[each].has_rows_on(curve) for each in unseen):  # no repair lifts those
            yield self._wrong("older-on-show", curve, top)
        newest = (each for each in due if not due[-1].is_newer_than(each))  # and what it recovers
        if any(curve in self.examined[each].lacking for each in newest):
            return  # the curve is only behind, which is the incident's to mend
        if keys := self._keys_hidden(curve, layers, owners, planned, due):
            yield self._wrong("points-hidden", curve, top, keys)

    def _keys_hidden(
        self,
        curve: Curve,
        layers: list[Layer],
        owners: list[Publication | None],
        planned: Mapping[Spot, set[str]],
        due: list[Publication],
    ) -> list[str]:
        """Returns the keys with a planned point that was once published, and is not shown now."""
        absent = planned.keys() - {dot.spot for layer in layers for dot in layer.dots}
        absent = absent.difference(
            *(self.examined[o].corrected for o in owners if o in self.examined)
        )
        if not absent or layers[0].rank.day < self.since:
            return []
        hidden = self._once_published(curve, absent, due)
        keys = sorted({key for spot in hidden for key in planned[spot]})
        return [] if keys and self._was_accepted(self._owner(layers[0]), layers[0].run) else keys

    def _once_published(self, curve: Curve, spots: set[Spot], due: list[Publication]) -> set[Spot]:
        """Returns those that were shown before the window, or were stored for what is due."""
        earlier = self.reading.shown([curve.model], as_of=self.since - timedelta(days=1))
        found = {spot_of_published(point, self.reading.names) for point in earlier.get(curve, ())}
        found = found.union(*(self.examined[each].spots for each in due))
        if spots - found and any(curve in self.examined[each].lacking for each in due):
            # A loss may have rows there all the same, from another attempt or sweep.
            for layer in layers_of(self.reading.history(curve), self.reading.names):
                unfound = {dot.spot for dot in layer.dots} & (spots - found)
                found |= unfound if unfound and self._owner(layer) in due else set()
        return spots & found

    def _was_accepted(self, publication: Publication | None, run: int | None) -> bool:
        """Whether a maintainer accepted the loss of points, on the PR or for its recovery."""
        github = self.index.services.github
        carriers = publication.carriers if isinstance(publication, MergePublication) else []
        approvals = (read_record(github, merge.pr).approval for merge in carriers)
        return any(each and PARTIAL_COVERAGE.id in each.accepted for each in approvals) or any(
            PARTIAL_COVERAGE.id in accepted_before_merge(github, merge.pr, run)
            for merge in carriers
        )

    def _due_on(self, curve: Curve) -> list[Publication]:
        due = self.index.expected.by_curve.get(curve, ())
        known = (each for each in due if each in self.examined)
        return [each for each in known if self.examined[each].verdict.state != "nothing-owed"]

    def _lost_snapshot(self, curve: Curve) -> Run | None:
        """Returns the newest publication there, if it is a snapshot that was never published.

        No incident stands for it, although it supersedes older ones.
        """
        newest = next(reversed(self._due_on(curve)), None)
        if not isinstance(newest, SnapshotPublication) or self.examined[newest].runs:
            return None
        run, now = newest.run, self.index.services.pace.now()
        is_overdue = run.completed and now - run.updated_at > SNAPSHOT_IS_PUBLISHED_WITHIN
        return run if is_overdue else None

    def _owner(self, layer: Layer) -> Publication | None:
        is_own = layer.run not in self.external_runs
        if is_own and layer.run not in self.owners and layer.rank.day >= self.since:
            self.owners[layer.run] = self.index.find_owner(layer)
        return self.owners.get(layer.run)

    def _examine_snapshot(self, snapshot: SnapshotPublication) -> Examined:
        if not self.index.is_expected(snapshot):
            return Examined(MergeVerdict(state="nothing-owed"))
        stored = read_stored(self.reading, snapshot.run.id, snapshot.models)
        measured = set() if stored.is_pending else set(stored.displayed)
        return Examined.of(
            MergeVerdict(state="healthy"), [stored], self.reading.names, snapshot.curves - measured
        )

    def _wrong(
        self, problem: Problem, curve: Curve, layer: Layer, keys: Sequence[str] = ()
    ) -> WrongCurve:
        assert layer.run is not None
        owner, url = self._owner(layer), self.index.services.settings.run_url(layer.run)
        withdraw = f"`reingest withdraw {url} --reason TEXT`"
        remedy = f"Take the run off the dashboard: {withdraw}"
        if keys:
            planned = planned_on([curve], self.configs, self.reading.names).values()
            together = " ".join(sorted({point.key for points in planned for point in points}))
            remedy = f"Sweep these keys in one PR: {together}. Or take the run off: {withdraw}"
        remedy += f". To leave the curve as it is: `reingest dismiss {url} --reason TEXT`"
        pr = owner.merge.known_as if isinstance(owner, MergePublication) else None
        return WrongCurve(
            problem=problem, curve=str(curve), run=layer.run, pr=pr, keys=list(keys), remedy=remedy
        )


def _way_to_publish(snapshot: Run) -> str:
    return (
        f"Publish the snapshot that is due here: `reingest snapshot --run {snapshot.id}`. "
        f"Or give it up: `reingest dismiss {snapshot.html_url} --reason TEXT`"
    )
