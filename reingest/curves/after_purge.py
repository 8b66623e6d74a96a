"""What each curve of a run would show once the run is purged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reingest.curves.curve_history import CurveHistory
from reingest.curves.purge_forecast import showing_of, summary_of_purge
from reingest.curves.reading import Reading
from reingest.curves.shown import Layer, shown_layers
from reingest.curves.stored import StoredRun
from reingest.curves.summary import CurveSummary, LostPoint
from reingest.dashboard.curves import Curve, Spot, spot_of_published


@dataclass(frozen=True)
class CurveAfterPurge:
    curve: Curve
    before: list[Layer]
    after: list[Layer]
    nowhere_else: list[Spot]  # the run's points that no other published run has
    brought_back_by_appending: int  # points, if the run were made append-only instead
    uncertainties: list[str]  # why a pending ingest could make `after` wrong

    @property
    def summary(self) -> CurveSummary:
        made = summary_of_purge(str(self.curve), showing_of(self.before), showing_of(self.after))
        lost = _in_order(_spots(self.before) - _spots(self.after))
        made.lost = [LostPoint(placement=spot.identity.placement) for spot in lost]
        return made


def foretell(reading: Reading, run: StoredRun) -> list[CurveAfterPurge]:
    """Predicts every curve on which `run` has rows, whether or not they are displayed."""
    curves = {spot_of_published(point, reading.names).curve for point in run.points}
    displayed_rows = reading.shown({curve.model for curve in curves})
    # A lower attempt is displayed while the stored one is pending, and the purge deletes both.
    curves |= {c for c, rows in displayed_rows.items() if any(x.run_id == run.id for x in rows)}
    return [
        _predict_purge(CurveHistory(reading, curve, displayed_rows), curve, run.id)
        for curve in sorted(curves, key=str)
    ]


def _predict_purge(history: CurveHistory, curve: Curve, run_id: int) -> CurveAfterPurge:
    before, remaining_layers = history.displayed_layers, history.list_top_layers(run_id)
    restored_count = 0
    if before and before[0].run == run_id:
        appends = [
            replace(x, append_only=True) for x in history.published_layers if x.run == run_id
        ]
        restored_count = len(_spots(shown_layers([*remaining_layers, *appends])) - _spots(before))
    purged_spots = _spots([layer for layer in history.stored_layers if layer.run == run_id])
    other_spots = _spots([layer for layer in history.published_layers if layer.run != run_id])
    after = shown_layers(remaining_layers)
    unique_spots = _in_order(purged_spots - other_spots)
    uncertainties = history.list_uncertainties(after, run_id)
    uncertainties += [
        f"attempt {layer.attempt} is pending, so a lower one may have rows on further curves"
        for layer in history.stored_layers
        if layer.run == run_id and (layer.attempt or 1) > 1 and history.is_pending(layer)
    ]
    return CurveAfterPurge(curve, before, after, unique_spots, restored_count, uncertainties)


def _spots(layers: Sequence[Layer]) -> set[Spot]:
    return {dot.spot for layer in layers for dot in layer.dots}


def _in_order(spots: set[Spot]) -> list[Spot]:
    return sorted(spots, key=lambda spot: (spot.identity.conc, spot.identity.placement))
