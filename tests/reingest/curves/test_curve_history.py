"""Forecasts that depend on stored runs which are not displayed, on plain responses."""

from dataclasses import dataclass
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from reingest.curves.after_purge import foretell
from reingest.curves.guard import Ingest, review_curves
from reingest.curves.reading import Reading
from reingest.dashboard.client import PublishedPoint
from reingest.results.coverage import measure_coverage
from reingest.upstream.matrix.configs import MasterConfigs
from tests.reingest.dashboard.published import NAMES, published
from tests.sweeps import IMAGE, fixed_row, rows


@dataclass
class StoredRun:
    id: int
    day: int
    images: dict[int, str]  # by concurrency
    attempt: int = 1
    append_only: bool = False
    is_pending: bool = False

    @property
    def date(self):
        return f"2026-05-{self.day:02}"

    def create_view(self, *inherited):
        """Returns the run's rows and `inherited`, a list of (run, concurrency) pairs."""
        return [
            published(
                conc,
                date=run.date,
                id=str(run.id * 100 + run.attempt * 10 + conc),
                image=run.images[conc],
                run_url=f"https://github.example/a/b/actions/runs/{run.id}/attempts/{run.attempt}",
                curve_date=self.date,
                curve_run_started_at=f"{self.date} {self.id:02}:00:00+00",
                curve_workflow_run_id=str(self.id),
            )
            for run, conc in [*((self, conc) for conc in self.images), *inherited]
        ]


@pytest.fixture
def serve(api, dashboard):
    def create_reading(runs, displayed, history):
        api.replies["/benchmarks"], api.replies["/benchmarks/history"] = displayed, history
        api.replies["/availability"] = [published(date=x.date) for x in runs if not x.is_pending]
        changelogs = [{"workflow_run_id": x.id, "append_only": x.append_only} for x in runs]
        days = [{"date": x.date, "runs": [], "changelogs": changelogs} for x in runs]
        api.replies["/workflow-info/changelogs"] = {"dates": days}
        return Reading(dashboard, lambda: NAMES)

    return create_reading


def predict_purge(reading, run):
    points = [PublishedPoint(**row) for row in run.create_view()]
    [change] = foretell(reading, SimpleNamespace(id=run.id, points=points))
    return change


def review_ingest(reading, raw_rows, source=9, **fields):
    now, parsed_rows = datetime(2026, 5, 20, tzinfo=UTC), rows(*raw_rows)
    coverage = measure_coverage([], parsed_rows)
    ingest = Ingest(parsed_rows, coverage, MasterConfigs({}), now, now, source, **fields)
    return review_curves(reading, ingest)


def count_points(layers):
    return {layer.run: len(layer.dots) for layer in layers}


def test_purge_skips_pending_run_above_displayed_run(serve):
    runs = [StoredRun(n, n, {n: IMAGE}, is_pending=n == 3) for n in (1, 2, 3)]
    history = [row for run in runs for row in run.create_view()]
    change = predict_purge(serve(runs, runs[1].create_view(), history), runs[1])
    assert (count_points(change.after), change.uncertainties) == ({1: 1}, [])


@pytest.mark.parametrize(
    ("pending_day", "expected_counts", "expected_uncertainties"),
    [(2, {1: 1}, []), (3, {2: 1}, ["the ingest of run 2 may be pending"])],
)
def test_purge_with_pending_run_below(serve, pending_day, expected_counts, expected_uncertainties):
    pending = StoredRun(2, pending_day, {4: IMAGE}, is_pending=True)
    runs = [StoredRun(1, 1, {1: IMAGE}), pending, StoredRun(3, 3, {4: IMAGE})]
    history = [row for run in runs for row in run.create_view()]
    change = predict_purge(serve(runs, runs[2].create_view(), history), runs[2])
    assert count_points(change.after) == expected_counts
    assert change.uncertainties == expected_uncertainties
    assert len(change.nowhere_else) == (pending_day == 2)


def test_purge_is_uncertain_if_pending_attempt_conceals_published_one(serve):
    pending = StoredRun(2, 3, {2: IMAGE}, attempt=2, is_pending=True)
    runs = [StoredRun(1, 1, {1: IMAGE}), pending, StoredRun(3, 4, {4: IMAGE})]
    history = [row for run in runs for row in run.create_view()]
    reading = serve([*runs, StoredRun(2, 2, {2: IMAGE})], runs[2].create_view(), history)
    assert predict_purge(reading, runs[2]).uncertainties == [
        "run 2 is pending, and may have a published attempt below 2",
        "the history omits a run that was published on 2026-05-02",
    ]


def test_attempt_is_pending_if_lower_one_is_displayed(serve):
    first, top = (
        StoredRun(1, 1, {1: IMAGE, 2: IMAGE}),
        StoredRun(2, 2, {2: IMAGE}, append_only=True),
    )
    pending = StoredRun(1, 1, {2: IMAGE}, attempt=2, is_pending=True)
    history = pending.create_view() + top.create_view()
    change = predict_purge(serve([first, top], top.create_view((first, 1)), history), top)
    assert [(layer.run, layer.attempt) for layer in change.after] == [(1, 1)]
    # No response lists the first attempt's row at concurrency 2.
    assert change.uncertainties == ["run 1 is pending, and may have a published attempt below 2"]


def test_purge_is_uncertain_if_lower_attempt_may_explain_availability(serve):
    runs = [StoredRun(1, 1, {1: IMAGE}, attempt=2), StoredRun(2, 2, {2: IMAGE})]
    history = [row for run in runs for row in run.create_view()]
    change = predict_purge(serve(runs, runs[1].create_view(), history), runs[1])
    assert change.uncertainties == ["the ingest of run 1 may be pending"]


def test_purge_of_pending_later_attempt_is_uncertain(serve):
    runs = [StoredRun(1, 1, {1: IMAGE}), StoredRun(2, 2, {2: IMAGE}, attempt=2, is_pending=True)]
    history = [row for run in runs for row in run.create_view()]
    change = predict_purge(serve(runs, runs[0].create_view(), history), runs[1])
    assert change.uncertainties == [
        "attempt 2 is pending, so a lower one may have rows on further curves"
    ]


def test_unlisted_attempt_stays_below_append_of_equal_rank(serve):
    first, top = StoredRun(1, 1, {1: IMAGE}), StoredRun(2, 1, {2: IMAGE}, append_only=True)
    pending = StoredRun(1, 1, {1: IMAGE}, attempt=2, is_pending=True)
    start = {"run_started_at": "2026-05-01 02:00:00+00"}
    displayed = [row | start for row in top.create_view((first, 1))]
    reading = serve([first, top], displayed, pending.create_view() + top.create_view((pending, 1)))
    [change] = review_ingest(reading, [fixed_row(4)], append_only=True).changes
    assert count_points(change.after) == {1: 1, 2: 1, 9: 1}


def test_append_skips_pending_replacement_inside_chain(serve):
    base, pending = StoredRun(1, 1, {1: IMAGE}), StoredRun(2, 3, {2: IMAGE}, is_pending=True)
    top = StoredRun(3, 3, {2: IMAGE}, append_only=True)
    history = base.create_view() + pending.create_view() + top.create_view()
    reading = serve([base, pending, top], top.create_view((base, 1)), history)
    review = review_ingest(reading, [fixed_row(4)], append_only=True)
    assert (count_points(review.changes[0].after), review.findings) == ({1: 1, 3: 1, 9: 1}, ())


def test_append_uses_images_of_rows_that_are_not_displayed(serve):
    base, top = StoredRun(1, 1, {1: "old", 2: IMAGE}), StoredRun(2, 2, {2: IMAGE}, append_only=True)
    displayed = top.create_view((base, 1))
    reading = serve([base, top], displayed, base.create_view() + displayed)
    [change] = review_ingest(reading, [fixed_row(4)], append_only=True).changes
    assert count_points(change.after) == {1: 1, 2: 1, 9: 1}


@pytest.mark.parametrize(
    ("attempt", "expected_effects"),
    [(3, {"1k/1k": ("new", {2: 1}), "8k/1k": ("falls-back", {1: 1})}), (1, {})],
)
def test_only_highest_attempt_counts_on_every_curve(serve, attempt, expected_effects):
    runs = [StoredRun(1, 1, {1: IMAGE}), StoredRun(2, 2, {2: IMAGE}, attempt=2)]
    history = [row for run in runs for row in run.create_view()]
    reading = serve(runs, runs[1].create_view(), history)
    review = review_ingest(reading, [fixed_row(4, isl=1024)], source=2, attempt=attempt)
    effects = {
        str(change.curve).split()[-1]: (change.effect, count_points(change.after))
        for change in review.changes
        if change.after
    }
    assert effects == expected_effects


def test_higher_attempt_removes_hidden_run_that_ended_chain(serve):
    conflicting, top = StoredRun(2, 2, {2: "other"}), StoredRun(3, 3, {4: IMAGE}, append_only=True)
    runs = [StoredRun(1, 1, {1: IMAGE}), conflicting, top]
    reading = serve(runs, top.create_view(), [row for run in runs for row in run.create_view()])
    review = review_ingest(reading, [fixed_row(4, isl=1024)], source=2, attempt=2)
    assert [count_points(change.after) for change in review.changes] == [{2: 1}, {1: 1, 3: 1}]


def test_hidden_deployment_makes_curve_unknown(serve):
    run = StoredRun(1, 1, {4: IMAGE})
    view = [{k: v for k, v in row.items() if k != "prefill_tp"} for row in run.create_view()]
    review = review_ingest(serve([run], view, view), [fixed_row(4)])
    assert "curves-unknown" in [finding.id for finding in review.findings]
