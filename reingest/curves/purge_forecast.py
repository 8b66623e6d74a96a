"""What a purge is to leave on each curve, in the form that its PR keeps."""

from collections.abc import Iterable
from datetime import date

from pydantic import BaseModel

from reingest import text
from reingest.curves.shown import Layer
from reingest.curves.summary import CurveSummary, Effect, RunOnCurve

Showing = list[tuple[int | None, date, int]]  # each run on show, its day, and its points there


class Forecast(BaseModel):
    """What a purge is to leave. It outlives releases, so a field keeps its meaning."""

    run: int
    pr: int | None = None  # the PR that the run was made for
    made_on: date
    curves: dict[str, tuple[Showing, Showing]]  # before and after; terse, as a body has a limit

    @classmethod
    def of(cls, run: int, pr: int | None, day: date, curves: Iterable[CurveSummary]) -> "Forecast":
        terse = {each.curve: (_terse(each.before), _terse(each.after)) for each in curves}
        return cls(run=run, pr=pr, made_on=day, curves=terse)

    @property
    def summaries(self) -> list[CurveSummary]:
        return [summary_of_purge(name, *change) for name, change in self.curves.items()]

    @property
    def marker(self) -> str:
        data = self.model_dump_json().replace(">", "\\u003e")
        return f"<!-- reingest:v1 purge {data} -->"


def showing_of(layers: Iterable[Layer]) -> Showing:
    return sorted(((each.run, each.rank.day, len(each.dots)) for each in layers), key=_by_day)


def in_words(showing: Showing) -> str:
    runs = (f"{text.count(n, 'point')} from run {run or 'unknown'} of {d}" for run, d, n in showing)
    return " and ".join(runs) or "nothing"


def summary_of_purge(curve: str, before: Showing, after: Showing) -> CurveSummary:
    effect: Effect = "unchanged" if before == after else "falls-back" if after else "emptied"
    now = "keeps" if before == after else f"now {in_words(before)}; after the purge,"
    return CurveSummary(
        curve=curve,
        effect=effect,
        summary=f"{curve}: {now} {in_words(after)}",
        before=[RunOnCurve(run=run, day=day, points=points) for run, day, points in before],
        after=[RunOnCurve(run=run, day=day, points=points) for run, day, points in after],
        points_before=sum(points for *_, points in before),
        points_after=sum(points for *_, points in after),
    )


def _terse(runs: Iterable[RunOnCurve]) -> Showing:
    return [(each.run, each.day, each.points) for each in runs]


def _by_day(shown: tuple[int | None, date, int]) -> tuple[date, int]:
    return shown[1], shown[0] or 0
