"""Changes to the app's database that no ingest and no override records."""

from collections.abc import Iterator
from contextlib import contextmanager

from reingest.sandbox.github.model import APP_REPO, Event
from reingest.sandbox.github.runs import Run, Workflow
from reingest.sandbox.upstream.app import benchmark_rows
from reingest.sandbox.upstream.dashboard import (
    Delivery,
    ExternalRun,
    Key,
    StoredRun,
    point_of,
)
from reingest.sandbox.wire import Json
from reingest.sandbox.world import MAINTAINER, World

EXTERNAL_PAGE_URL = "https://vendor.example/benchmarks"


def drop_row(world: World, source: Run, **where: object) -> Json:
    """Delete the first stored row of `source` that has the values `where`, and return it."""
    with _edit_stored_run(world, source) as run:
        return run.points.pop(_get_first_key(run.points, where))


def drop_eval(world: World, source: Run, **where: object) -> Json:
    """Delete the first stored eval of `source` that has the values `where`, and return it."""
    with _edit_stored_run(world, source) as run:
        return run.evals.pop(_get_first_key(run.evals, where))


def drop_trace(world: World, source: Run, **where: object) -> Json:
    """Delete the trace of the first traced row that has the values `where`, and return the row."""
    with _edit_stored_run(world, source) as run:
        traced_rows = {key: row for key, row in run.points.items() if row["id"] in run.traces}
        row = traced_rows[_get_first_key(traced_rows, where)]
        run.traces.remove(row["id"])
        return row


def alter_value(
    world: World, source: Run, metric: str = "tput_per_gpu", factor: float = 0.5, **where: object
) -> Json:
    """Multiply `metric` by `factor` in the first row that has the values `where`, and return it."""
    with _edit_stored_run(world, source) as run:
        key = _get_first_key(run.points, where)
        metrics = run.points[key]["metrics"]
        run.points[key] = run.points[key] | {
            "metrics": metrics | {metric: metrics[metric] * factor}
        }
        return run.points[key]


def store_external_run(
    world: World,
    template: Run,
    *,
    url: str = EXTERNAL_PAGE_URL,
    run_id: int | None = None,
    append_only: bool = False,
    **where: object,
) -> Run:
    """Store a run from outside InferenceX, dated now, and return it.

    It has copies of those rows of the sweep `template` that have the values `where`. `run_id` is
    negative by default. An empty `url` is served as null.
    """
    with world.locked():
        now, rows = world.now, benchmark_rows(template.kept(world.now))
        run_id = run_id or min([0, *world.dashboard.runs]) - 1
        workflow, event = Workflow(APP_REPO, "", "External results"), Event("", MAINTAINER, "")
        run = ExternalRun(run_id, workflow, event, "", "", template.script, now, now, now, "")
        run.page_url, run.conclusion = url, "success"
        entries = [{"append-only": append_only}]
        metadata = {"base_ref": "external", "head_ref": "external", "entries": entries}
        rows = [row for row in rows if where.items() <= point_of(row).items()]
        world.dashboard.store(Delivery(run, run, metadata, rows, [], 1), lambda fault: False)
        return run


def _get_first_key(rows: dict[Key, Json], where: Json) -> Key:
    for key, row in rows.items():
        if where.items() <= row.items():
            return key
    raise ValueError(f"no stored row has the values {where}")


@contextmanager
def _edit_stored_run(world: World, source: Run) -> Iterator[StoredRun]:
    """Yield a copy that replaces the stored run, so that stale responses keep the old rows."""
    with world.locked():
        world.dashboard.keep_stale_copy()
        run = world.dashboard.runs[source.id] = world.dashboard.runs[source.id].copy()
        yield run
