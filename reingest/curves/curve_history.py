"""The runs that the app stores on a curve, with the flags that its API does not state."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property

from reingest.curves.reading import Reading
from reingest.curves.shown import Dot, Layer, Rank, group_by_run, layers_of, shown_layers
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import Curve
from reingest.dashboard.names import Names


class CurveHistory:
    """Infers which runs on `curve` are append-only or pending. Lists of layers are lowest first.

    `displayed_rows` are the displayed rows of the curve's model, by curve.
    """

    def __init__(
        self,
        reading: Reading,
        curve: Curve,
        displayed_rows: Mapping[Curve, Sequence[PublishedPoint]],
    ) -> None:
        self._reading, self._curve, self._displayed_rows = reading, curve, displayed_rows

    @cached_property
    def displayed_layers(self) -> list[Layer]:
        return layers_of(self._displayed_rows.get(self._curve, ()), self._reading.names)

    @cached_property
    def stored_layers(self) -> list[Layer]:
        """Includes pending runs. `append_only` is true only where a run inherits points."""
        # The history has only a run's highest attempt. While that is pending, a lower one counts.
        attempts = {(layer.run, layer.attempt) for layer in self._history_layers}
        lower_attempts = [
            # Its database id is unknown. Below the top, it must not win a tie of ranks.
            layer if layer is self.displayed_layers[-1] else replace(layer, database_id=0)
            for layer in self.displayed_layers
            if (layer.run, layer.attempt) not in attempts
        ]
        return sorted([*lower_attempts, *self._history_layers], key=lambda layer: layer.sort_key)

    @cached_property
    def published_layers(self) -> list[Layer]:
        """The stored layers, without those that are provably pending."""
        layers: list[Layer] = []
        for layer in reversed(self.stored_layers):
            is_pending = self._infer_pending(layer, higher_layers=layers)
            if not is_pending:
                layers.insert(0, replace(layer, may_be_pending=is_pending is None))
        return layers

    def list_top_layers(self, excluded_run: int | None = None) -> list[Layer]:
        """Returns the published layers from the top down to the first that is not append-only.

        No lower layer can be displayed. The layers of `excluded_run` are skipped.
        """
        return self._resolve_chain(
            [x for x in self.published_layers if x.run is None or x.run != excluded_run]
        )

    def is_pending(self, layer: Layer) -> bool:
        return all((x.run, x.attempt) != (layer.run, layer.attempt) for x in self.published_layers)

    def list_uncertainties(self, predicted: Sequence[Layer], changed_run: int | None) -> list[str]:
        """Returns why a pending ingest could make `predicted` wrong.

        `predicted` is the display after the ingest or the purge of `changed_run`.
        """
        is_open_ended = not predicted or predicted[0].append_only
        min_rank = Rank(date.min) if is_open_ended else predicted[0].rank
        reasons = [
            f"the ingest of run {layer.run} may be pending"
            for layer in self.list_top_layers(changed_run)
            if layer.may_be_pending and layer.rank >= min_rank
        ]
        # While an attempt is pending, the history omits the lower attempt that counts instead.
        reasons += [
            f"run {layer.run} is pending, and may have a published attempt below {layer.attempt}"
            for layer in self.stored_layers
            if (layer.attempt or 1) > 1 and layer.run != changed_run and self.is_pending(layer)
            if layer.rank >= min_rank or any(layer.run == x.run for x in predicted)
        ]
        reasons += [
            f"the history omits a run that was published on {day}"
            for day in sorted(self._published_days - self._runs_by_day.keys())
            if day >= min_rank.day
        ]
        return reasons

    def _resolve_chain(self, layers: Sequence[Layer]) -> list[Layer]:
        chain: list[Layer] = []
        for layer in reversed(layers):
            chain.insert(0, replace(layer, append_only=self._is_append_only(layer)))
            if not chain[0].append_only:
                break
        return chain

    def _infer_pending(self, layer: Layer, higher_layers: Sequence[Layer]) -> bool | None:
        """Returns None if the API responds alike whether or not `layer` is pending."""
        if layer.run is None or (layer.run, layer.attempt) in self._displayed_attempts:
            return False  # only the ingest of a GitHub run sets the mark, and for all its curves
        if any(run == layer.run for run, _ in self._displayed_attempts):
            return True  # a lower attempt is displayed
        if layer.rank.day not in self._published_days:
            return True
        if self._contradicts_display(layer, higher_layers):
            return True
        # Another run, or a lower attempt that the history omits, may be the published one.
        is_only_run = len(self._runs_by_day.get(layer.rank.day, ())) <= 1
        return False if is_only_run and (layer.attempt or 1) == 1 else None

    def _contradicts_display(self, layer: Layer, higher_layers: Sequence[Layer]) -> bool:
        """Returns whether other runs would be displayed if `layer` were published."""
        displayed = {(x.run, x.attempt) for x in self.displayed_layers}
        lower_layers = [
            x
            for x in self.stored_layers
            if x.sort_key < layer.sort_key and (x.run, x.attempt) in displayed
        ]
        predicted = shown_layers(self._resolve_chain([*lower_layers, layer, *higher_layers]))
        return {(x.run, x.attempt) for x in predicted} != displayed

    def _is_append_only(self, layer: Layer) -> bool:
        """Prefers what the run inherits today, as its changelog may be from an earlier ingest."""
        appends = {(x.run, x.attempt) for x in self.displayed_layers if x.append_only and x.run}
        if layer.append_only or (layer.run, layer.attempt) in appends:
            return True
        attempts = [(x.run, x.attempt, x.rank) for x in self._history_layers]
        if (key := (layer.run, layer.attempt, layer.rank)) in attempts:
            lower_layers = self._history_layers[: attempts.index(key)]
            if len(shown_layers([*lower_layers, replace(layer, append_only=True)])) > 1:
                return False  # an append would have inherited points
        changelogs = self._reading.list_changelogs(layer.rank.day)
        return any(entry.append_only for entry in changelogs if entry.source_run_id == layer.run)

    @cached_property
    def _history_layers(self) -> list[Layer]:
        return _parse_history(self._reading.history(self._curve), self._reading.names)

    @cached_property
    def _displayed_attempts(self) -> set[tuple[int | None, int | None]]:
        return {(x.run_id, x.attempt) for rows in self._displayed_rows.values() for x in rows}

    @cached_property
    def _published_days(self) -> set[date]:
        """The days with a published run on this curve or on a sibling curve."""
        curve = self._curve
        return {
            entry.date
            for entry in self._reading.list_availability()
            if (entry.model, entry.precision, entry.hardware, entry.framework) == curve[:4]
            if (entry.isl, entry.osl) == (curve.lengths or (None, None))
        }

    @cached_property
    def _runs_by_day(self) -> dict[date, set[str | None]]:
        """The URLs of the stored runs that can account for each of `_published_days`."""
        siblings = {curve for curve in self._displayed_rows if curve[:5] == self._curve[:5]}
        run_urls = defaultdict(set)
        for curve in siblings | {self._curve}:
            for row in (*self._reading.history(curve), *self._displayed_rows.get(curve, ())):
                run_urls[row.date].add(row.run_url)
        return dict(run_urls)


def _parse_history(rows: Iterable[PublishedPoint], names: Names) -> list[Layer]:
    """Returns the layers in `rows`, which list each run's view of a curve with inherited rows."""
    views: dict[int, set[str | None]] = defaultdict(set)
    # The lowest view that includes a row is that of its own run.
    own_view_rows: dict[int | None, PublishedPoint] = {}
    for row in sorted(rows, key=_get_view_rank):
        views[row.curve_workflow_run_id or 0].add(row.run_url)
        own_view_rows.setdefault(row.id, row)
    layers = []
    for run_rows in group_by_run(own_view_rows.values()):
        first = min(run_rows, key=_get_view_rank)
        dots = tuple(Dot.from_published(row, names) for row in run_rows)
        view = first.curve_workflow_run_id or 0
        has_inherited_rows = len(views[view]) > 1
        # A repeated ingest that adds rows gives them its own date. The run then ranks under both.
        for day in {row.date for row in run_rows}:
            rank = Rank.create(day, first.curve_run_started_at)
            layers.append(Layer(first.run_id, rank, dots, has_inherited_rows, first.attempt, view))
    return sorted(layers, key=lambda layer: layer.sort_key)


def _get_view_rank(row: PublishedPoint) -> tuple[Rank, int]:
    return Rank(*row.curve_rank), row.curve_workflow_run_id or 0
