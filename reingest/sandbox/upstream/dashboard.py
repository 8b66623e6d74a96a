"""The dashboard's database. A curve displays its top-ranked run, and the rows that it inherits."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count

from reingest.sandbox.github.runs import Run
from reingest.sandbox.upstream.model_registry import MODELS as MODELS
from reingest.sandbox.upstream.model_registry import REGISTRY, ModelEntry, find_drafter_graph
from reingest.sandbox.upstream.overrides import Attempt, Overrides
from reingest.sandbox.upstream.row_mapping import (
    ALIASES,
    CONFIG_COLUMNS,
    map_benchmark_row,
    map_eval_row,
)
from reingest.sandbox.wire import Json

CURVE = ("model", "hardware", "framework", "precision", "benchmark_type", "isl", "osl")
LINE = ("disagg", "offload_mode")
FIXED_CURVE = (*CURVE, "spec_method", *LINE)
MEASUREMENT_SUFFIXES = ("_per_gpu", "_ttft", "_tpot", "_itl", "_e2el", "_intvty")

Key = tuple[object, ...]
# Tells whether a fault of `Faults` strikes the row at hand.
Strikes = Callable[[str], bool]
point_of, eval_of = map_benchmark_row, map_eval_row


class ExternalRun(Run):
    """The source of rows that no run of InferenceX measured."""

    page_url = ""

    @property
    def url(self) -> str:
        return self.page_url


@dataclass(frozen=True)
class Delivery:
    source: Run
    merge: Run
    metadata: Json
    rows: list[Json]
    evals: list[Json]
    attempt: int  # of the source
    untraced_rows: list[Json] = field(default_factory=list)  # those of `rows` without a trace


@dataclass(frozen=True)
class StoredRun:
    id: int
    source: Run
    attempt: int
    conclusion: str | None
    date: str
    started_at: datetime
    append_only: bool
    points: dict[Key, Json]
    evals: dict[Key, Json]
    changelogs: dict[Key, Json]
    traces: set[int]  # the ids of the points that have one
    is_pending: bool = False  # stored, but omitted from the current view

    def copy(self) -> "StoredRun":
        """Return a copy with its own tables."""
        return replace(
            self,
            points=dict(self.points),
            evals=dict(self.evals),
            changelogs=dict(self.changelogs),
            traces=set(self.traces),
        )

    @property
    def rank(self) -> tuple[str, datetime, int]:
        return self.date, self.started_at, self.id


@dataclass(frozen=True)
class Shown:
    run: StoredRun
    point: Json
    winner: StoredRun  # the run that owns the curve, which may have inherited the point


# The runs that have rows on one curve, with those rows, in ascending rank.
CurveRuns = Sequence[tuple[StoredRun, list[Json]]]


class Dashboard:
    def __init__(self) -> None:
        self.models = dict(REGISTRY)
        self.applied_migrations: set[str] = set()
        self.runs: dict[int, StoredRun] = {}  # by source run: its highest stored attempt
        self.earlier_attempts: dict[int, list[StoredRun]] = {}  # stored, but out of sight
        self.runs_before: dict[int, StoredRun] = {}  # what a stale cache still shows
        self.overrides = Overrides()
        self.purged = self.overrides.purged_runs
        self.reads: Counter[str] = Counter()  # by URL, since the last change
        self._run_ids, self._row_ids = count(1), count(400_001)
        self._config_ids: dict[Key, int] = {}

    def get_config_id(self, row: Json) -> int:
        config = tuple(row[column] for column in CONFIG_COLUMNS)
        return self._config_ids.setdefault(config, len(self._config_ids) + 1)

    def select_published_runs(self, runs: Iterable[StoredRun]) -> list[StoredRun]:
        """Replace each pending run by its highest attempt that is not pending, or omit it."""
        published_runs = []
        for run in runs:
            earlier = self.earlier_attempts.get(run.source.id, [])
            attempts = [*(other for other in earlier if other.attempt < run.attempt), run]
            published_runs += [attempt for attempt in attempts if not attempt.is_pending][-1:]
        return published_runs

    def list_displayed_points(self) -> list[Shown]:
        """Return the current view of all curves."""
        return shown(self.select_published_runs(self.runs.values()))

    def purge(self, source: int) -> None:
        self.purged.add(source)
        self.apply_overrides()

    def keep_stale_copy(self) -> None:
        self.runs_before, self.reads = dict(self.runs), Counter()

    def apply_overrides(self) -> None:
        """Make the stored rows agree with the maintainers' corrections."""
        overrides = self.overrides
        points = overrides.purged_points + overrides.relabelled_points
        attempts = [*overrides.purged_attempts, *overrides.made_append_only]
        attempts += [each.attempt for each in points]
        for source in self.runs.keys() & (self.purged | {run for run, _ in attempts}):
            stored = [*self.earlier_attempts.pop(source, []), self.runs.pop(source)]
            kept = [run for run in stored if not overrides.purges((source, run.attempt))]
            if kept:
                *self.earlier_attempts[source], self.runs[source] = map(self._corrected_run, kept)

    def learn(self, prefix: str) -> None:
        key = ALIASES.get(prefix, prefix)
        if not self._knows(key):
            self.models[key.upper()] = ModelEntry((key,), key)

    def store(
        self,
        delivery: Delivery,
        strikes: Strikes,
        *,
        publishes: bool = True,
        is_interrupted: bool = False,
    ) -> tuple[dict[str, Counter[str]], set[str]]:
        """Store `delivery`, and return the counts by category and the unknown models.

        An attempt that had no row stays pending unless `publishes`. With `is_interrupted`, the
        ingest ends after the rows and traces: it neither publishes nor writes evals or changelog.
        """
        entries = delivery.metadata["entries"]
        evals_only = any(entry.get("evals-only") for entry in entries)
        publishes = publishes and not is_interrupted
        stored = self._register(delivery, None if evals_only else publishes)
        rows = [] if evals_only else delivery.rows
        evals = [] if is_interrupted else [map_eval_row(row) for row in delivery.evals]
        counts: dict[str, Counter[str]] = {c: Counter() for c in ("benchmark", "eval", "trace")}
        models = {row["model"] for row in evals}
        for row in rows:
            point = self.corrected((delivery.source.id, stored.attempt), map_benchmark_row(row))
            if point is None:
                continue
            models.add(point["model"])
            _corrupt_metrics(point, strikes)
            counts["benchmark"][self._insert(point, stored.points, strikes)] += 1
            if "id" not in point or point["benchmark_type"] != "agentic_traces":
                continue
            if row in delivery.untraced_rows:
                counts["trace"]["skipped"] += 1
            elif not strikes("dropped_traces"):
                counts["trace"]["duplicate" if point["id"] in stored.traces else "new"] += 1
                stored.traces.add(point["id"])
        for row in evals:
            if not strikes("dropped_evals"):
                counts["eval"][self._insert(row, stored.evals, strikes)] += 1
        if not is_interrupted:
            stored.changelogs.update(_map_changelog(delivery))
        self.apply_overrides()
        return counts, {model for model in models if not self._knows(model)}

    def corrected(self, attempt: Attempt, point: Json) -> Json | None:
        """Return the point as the maintainers want it stored, or None if they have purged it."""
        for each in self.overrides.relabelled_points:
            if each.attempt == attempt and key_of(each.point) == key_of(point):
                point = point | each.changes
        purged = (each.point for each in self.overrides.purged_points if each.attempt == attempt)
        return None if any(key_of(each) == key_of(point) for each in purged) else point

    def _corrected_run(self, run: StoredRun) -> StoredRun:
        attempt = run.source.id, run.attempt
        points = filter(None, (self.corrected(attempt, point) for point in run.points.values()))
        run = replace(run, points={key_of(point): point for point in points})
        if attempt not in self.overrides.made_append_only:
            return run
        changelogs = {key: row | {"append_only": True} for key, row in run.changelogs.items()}
        return replace(run, append_only=True, changelogs=changelogs)

    def _knows(self, key: str) -> bool:
        return any(key in entry.keys for entry in self.models.values())

    def _insert(self, row: Json, table: dict[Key, Json], strikes: Strikes) -> str:
        if not self._knows(row["model"]):
            return "unmapped"
        if row.pop("failed", False) or strikes("skipped_rows"):
            return "skipped"
        self.get_config_id(row)  # assigns ids in insertion order
        key = key_of(row)
        fate = "duplicate" if key in table else "new"
        row["id"] = table[key]["id"] if key in table else next(self._row_ids)
        table[key] = row
        return fate

    def _register(self, delivery: Delivery, publishes: bool | None) -> StoredRun:
        """Upsert the attempt, keeping its rows and its first date.

        `publishes` is `None` for an ingest that does not change whether the attempt is pending.
        """
        source, merge, metadata = delivery.source, delivery.merge, delivery.metadata
        self.keep_stale_copy()
        stored_runs = [*self.earlier_attempts.get(source.id, []), self.runs.get(source.id)]
        by_attempt = {run.attempt: run for run in stored_runs if run}
        known = by_attempt.get(delivery.attempt)
        is_pending = bool(known and known.is_pending)
        if publishes is not None:
            is_pending = not publishes and (is_pending or not (known and known.points))
        by_attempt[delivery.attempt] = StoredRun(
            known.id if known else next(self._run_ids),
            source,
            delivery.attempt,
            source.get_attempt(delivery.attempt).conclusion
            or ("cancelled" if source.cancelled else "success"),
            known.date if known else merge.created_at.date().isoformat(),
            merge.started_at,
            any(entry.get("append-only") for entry in metadata["entries"]),
            dict(known.points) if known else {},
            dict(known.evals) if known else {},
            dict(known.changelogs) if known else {},
            set(known.traces) if known else set(),
            is_pending,
        )
        ordered = (by_attempt[attempt] for attempt in sorted(by_attempt))
        *self.earlier_attempts[source.id], self.runs[source.id] = ordered
        return by_attempt[delivery.attempt]


def shown(runs: Iterable[StoredRun]) -> list[Shown]:
    """Return the points of all curves that `runs` yield, whether they are pending or not."""
    return [entry for curve_runs in group_by_curve(runs) for entry in resolve_curve(curve_runs)]


def group_by_curve(runs: Iterable[StoredRun]) -> list[CurveRuns]:
    curves: dict[Key, list[tuple[StoredRun, list[Json]]]] = {}
    for run in sorted(runs, key=lambda run: run.rank):
        points_by_curve: dict[Key, list[Json]] = {}
        for point in run.points.values():
            points_by_curve.setdefault(curve_of(point), []).append(point)
        for curve, points in points_by_curve.items():
            curves.setdefault(curve, []).append((run, points))
    return list(curves.values())


def resolve_curve(curve_runs: CurveRuns) -> list[Shown]:
    """Return the points of the last of `curve_runs`, and those that it inherits."""
    chain = [curve_runs[-1]]
    chain_images = _find_line_images(chain[0][1])
    for run, points in reversed(curve_runs[:-1]):
        if not chain[0][0].append_only or chain_images is None:
            break
        images = _find_line_images(points)
        if images is None or any(chain_images.get(k, v) != v for k, v in images.items()):
            break
        chain_images |= images
        chain.insert(0, (run, points))
    top_run = chain[-1][0]
    entries = {key_of(p): Shown(run, p, top_run) for run, points in chain for p in points}
    return list(entries.values())


def _find_line_images(points: list[Json]) -> dict[Key, str] | None:
    """Return the image of each line that has exactly one, or `None` if a point has no image."""
    images: dict[Key, set[str]] = {}
    for point in points:
        if point["image"] is None:
            return None
        images.setdefault(tuple(point[name] for name in LINE), set()).add(point["image"])
    return {line: names.pop() for line, names in images.items() if len(names) == 1}


def key_of(row: Json) -> Key:
    """Return what tells a row from the others of its run."""
    return tuple(v for name, v in row.items() if name not in ("id", "metrics", "image", "failed"))


def curve_of(point: Json) -> Key:
    if point["benchmark_type"] == "single_turn":
        return tuple(point[name] for name in FIXED_CURVE)
    graph = find_drafter_graph(point["model"], point["framework"], point["spec_method"])
    return (*(point[name] for name in CURVE), *([graph] if graph else []))


def _corrupt_metrics(point: Json, strikes: Strikes) -> None:
    metrics = point["metrics"]
    if strikes("zeroed_rows"):
        metrics |= {name: 0 for name in metrics if name.endswith(MEASUREMENT_SUFFIXES)}
    if not point["failed"] and strikes("altered_values"):
        metrics["tput_per_gpu"] /= 2


def _map_changelog(delivery: Delivery) -> dict[Key, Json]:
    """Return one row for each changelog entry, or a placeholder row if there is no entry."""
    metadata, source = delivery.metadata, delivery.source
    entries: list[Json] = metadata["entries"] or [{}]
    return {
        (metadata["head_ref"], index): {
            "workflow_run_id": str(source.id),
            "date": delivery.merge.created_at.date().isoformat(),
            "base_ref": metadata["base_ref"],
            "head_ref": metadata["head_ref"],
            "config_keys": entry.get("config-keys", []),
            "description": "\n".join(entry.get("description", [source.workflow.name])),
            "pr_link": entry.get("pr-link"),
            "append_only": entry.get("append-only", False),
        }
        for index, entry in enumerate(entries)
    }
