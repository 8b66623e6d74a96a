"""The table in docs/curves.md: upstream's merges, replayed through the guard with made-up rows.

The replay keeps its own dashboard, which knows the key behind each point. The guard is not told.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

from benchmarks.measuring import CannotRun
from benchmarks.tables import table
from reingest.curves.guard import Ingest, judge_curves
from reingest.curves.planned import planned_on, rows_foreseen
from reingest.curves.sharing import points_published_by
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import Curve, spot_of_point
from reingest.dashboard.names import Names
from reingest.errors import Unreadable
from reingest.findings import Halt, blocking
from reingest.git.history import Commit, History, committed_at
from reingest.merges.ingest_scope import IngestScope, ingest_scope_of
from reingest.merges.merge import Merge
from reingest.results.coverage import measure_coverage
from reingest.results.identity import of_point
from reingest.settings import Settings
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import Point, expand, points_of

WARM_UP, START, END = (datetime(2026, month, 1, tzinfo=UTC) for month in (5, 7, 9))
NAMES = Names(lambda path: None, {})
KINDS = HIDES, UNSEEN, WHOLE, APPENDS = (
    "Hides points of a key that it leaves out",
    "Leaves out a key that has no point on show",
    "Sweeps every key of its curves",
    "Only appends",
)


@dataclass(frozen=True)
class Shown:
    point: Point
    run: int
    at: datetime


Board = dict[Curve, list[Shown]]


def report(seed: int) -> str:
    if not os.environ.get("INFERENCEX_GIT"):
        raise CannotRun("it needs INFERENCEX_GIT")
    verdicts = list(replay(History.open(Path(os.environ["INFERENCEX_GIT"]))))
    counts = Counter((kind, stopped) for _, kind, stopped in verdicts)
    rows = [[k, counts[k, True] + counts[k, False], counts[k, True]] for k in KINDS]
    wrong = [commit.short_id for commit, kind, stopped in verdicts if stopped != (kind == HIDES)]
    notes = [
        f"The last merge is of {committed_at(verdicts[-1][0]):%F}.",
        f"Misjudged: {', '.join(wrong) or 'none'}.",
        *_against_the_reference({str(commit.id): stopped for commit, _, stopped in verdicts}),
    ]
    return f"{table(['The merge', 'Count', 'Stopped'], rows)}\n\n{' '.join(notes)}"


def replay(history: History) -> Iterator[tuple[Commit, str, bool]]:
    """Yields each merge that publishes a benchmark, with its kind and whether it is stopped."""
    first, *commits = reversed(
        list(takewhile(lambda c: committed_at(c) >= WARM_UP, history.first_parents("HEAD")))
    )
    configs = MasterConfigs.at(first)
    everything = points_of(job for key in configs.configs for job in expand(configs, key))
    board = _by_curve(everything, 1, committed_at(first))
    for run, commit in enumerate(commits, 2):
        with suppress(Halt, Unreadable):  # upstream could not have planned it either
            scope = ingest_scope_of(Merge.of(commit), commit, Settings())
            if not isinstance(scope, IngestScope) or not (points := points_published_by(scope)):
                continue
            ours = _by_curve(points, run, committed_at(commit))
            if START <= committed_at(commit) < END:
                yield commit, _kind(scope, ours, board), _is_stopped(scope, points, board)
            for curve, shown in ours.items():
                board[curve] = [*(board[curve] if scope.is_append_only else ()), *shown]


def _kind(scope: IngestScope, ours: Board, board: Board) -> str:
    if scope.is_append_only:
        return APPENDS
    planned = planned_on(ours, MasterConfigs.at(scope.merge.commit), NAMES)
    left_out = [
        (spot.curve, point)
        for spot, alike in planned.items()
        for point in alike
        if all(each.point.key != point.key for each in ours[spot.curve])
    ]
    hides = any(
        (each.point.key, of_point(each.point)) == (point.key, of_point(point))
        for curve, point in left_out
        for each in board[curve]
    )
    return HIDES if hides else UNSEEN if left_out else WHOLE


def _is_stopped(scope: IngestScope, points: Sequence[Point], board: Board) -> bool:
    rows, commit = rows_foreseen(points), scope.merge.commit
    ingest = Ingest(
        rows,
        measure_coverage(points, rows),
        MasterConfigs.at(commit),
        due_at=committed_at(commit),
        dated_at=committed_at(commit),
        append_only=scope.is_append_only,
        is_accounted_for=lambda layer: True,
        is_foreseen=True,
    )
    curves = {spot_of_point(point, NAMES).curve for point in points}
    shown = {curve: list(map(_published, board[curve])) for curve in curves}
    return bool(blocking(judge_curves(shown, NAMES, ingest).findings))


def _by_curve(points: Sequence[Point], run: int, at: datetime) -> Board:
    board = defaultdict(list)
    for point in {(of_point(p), str(p.fields)): p for p in points}.values():
        board[spot_of_point(point, NAMES).curve].append(Shown(point, run, at))
    return board


def _published(shown: Shown) -> PublishedPoint:
    """Makes up the row that the dashboard's API would serve."""
    curve, identity = spot_of_point(shown.point, NAMES)
    roles = {"prefill": identity.prefill, "decode": identity.decode}
    isl, osl = identity.lengths or (None, None)
    return PublishedPoint.model_validate(
        {
            **identity._asdict(),
            **{
                f"{role}_{name}": value
                for role, workers in roles.items()
                if workers
                for name, value in (workers._asdict() | {"num_workers": workers.number}).items()
            },
            "spec_method": identity.spec,
            "disagg": curve.disagg or identity.decode is not None,
            "is_multinode": identity.multinode,
            "benchmark_type": "agentic_traces" if identity.agentic else "single_turn",
            "isl": isl,
            "osl": osl,
            "offload_mode": "off" if identity.offload == "none" else "on",
            "image": shown.point.fields["image"],
            "recipe_fingerprint": f"opaque {shown.point.fields}",
            "date": shown.at,
            "run_started_at": shown.at,
            "run_url": f"/actions/runs/{shown.run}",
        }
    )


def _against_the_reference(stopped: dict[str, bool]) -> Iterator[str]:
    """A second opinion: merges whose hidden points were worked out without reingest."""
    if folder := os.environ.get("REFERENCE_DATA"):
        cases = json.loads((Path(folder) / "curves/merges.json").read_text())
        cases = [case for case in cases if case["merge"] in stopped]
        odd = [c["merge"][:9] for c in cases if stopped[c["merge"]] != bool(c["points_hidden"])]
        yield (
            f"Of {len(cases)} merges that a separate script has judged, the guard differs on "
            f"{', '.join(odd) or 'none'}."
        )
