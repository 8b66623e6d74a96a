"""One curve before and after a change. It is the item of `curves[]` in every command's JSON."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Literal

from pydantic import BaseModel

from reingest.curves.comparison import CurveComparison
from reingest.curves.shown import Layer
from reingest.dashboard.curves import Curve

Effect = Literal[
    "new", "replaces", "extends", "stays-behind",  # of an ingest
    "falls-back", "emptied", "unchanged",  # of a purge
]  # fmt: skip


class RunOnCurve(BaseModel):
    run: int | None  # None if it is unknown, or yet to be made
    day: date
    points: int


class LostPoint(BaseModel):
    placement: str
    keys: list[str] = []  # the config keys that still plan it


class CurveSummary(BaseModel):
    curve: str
    effect: Effect
    summary: str  # the change in one sentence
    before: list[RunOnCurve]  # the runs on show, lowest first
    after: list[RunOnCurve]
    points_before: int
    points_after: int
    lost: list[LostPoint] = []
    comparison: CurveComparison | None = None  # None without numbers on both sides

    @classmethod
    def of(
        cls,
        curve: Curve,
        effect: Effect,
        summary: str,
        before: Sequence[Layer],
        after: Sequence[Layer],
        lost: Iterable[LostPoint] = (),
        comparison: CurveComparison | None = None,
    ) -> "CurveSummary":
        """Builds the summary from the layers that the curve shows now, and would show."""
        return cls(
            curve=str(curve),
            effect=effect,
            summary=summary,
            before=_runs(before),
            after=_runs(after),
            points_before=sum(len(layer.dots) for layer in before),
            points_after=sum(len(layer.dots) for layer in after),
            lost=list(lost),
            comparison=comparison,
        )

    def __str__(self) -> str:
        trend = self.comparison.trend if self.comparison else ""
        return f"{self.summary}; {trend}" if trend else self.summary


def _runs(layers: Iterable[Layer]) -> list[RunOnCurve]:
    return [RunOnCurve(run=each.run, day=each.rank.day, points=len(each.dots)) for each in layers]
