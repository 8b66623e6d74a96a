"""The truth about a history, from its record and the sandbox's state. It knows nothing of reingest.

A merged PR is *fine*, an *incident*, or *superseded*. Where the design leaves a case open:

- Publications are due in the order of their first merge. Neither a recovery nor the revert of a
  revert moves one up, and neither is ever an incident itself.
- The right source is the PR's best sweep, in the attempt that it had at the merge or a later one.
  So re-running a sweep that is stored whole loses nothing. A recovery's own sweep is as good, for
  the keys that it ran.
- Trailers pin one attempt. A later one hides it, and is a loss, if it was only ever ingested under
  a merge run whose commit pins another. A recovery PR, or the recovery workflow with the merge's
  SHA, selects the attempt again. A recovery PR's trailers count even if its own ingest is lost.
- Stored means what a proof needs: every row with its values, every eval, and a trace for every
  agentic row. A row that maintainers purged or relabelled is expected as they left it.
- A pending attempt is not stored: its publication lacks something on each of its curves.
- Two gaps need not be reported: a nonzero value that differs in a run that is not displayed or has
  no artifacts, and a pending run whose release would change neither the displayed rows nor the
  dates on which a workload has published rows. With `ignores_invisible_gaps` the oracle omits them.
  reingest must agree with one of the two modes.
- An eval belongs to the curve of its key and its lengths.
- A PR whose only sweep had a failed job or a withheld row is fine once that sweep is stored. Its
  curve may be wrong.
- A purge takes a publication out only if it is of the right source.
- An incident is superseded if each curve on which it lacks something has a newer standing
  publication, be that lost, of another key, or append-only, unless an append inherits its rows.

A curve has at most one problem, the first of these:

1. `stray-on-show`: it shows a row of a run that is no sweep of a merged PR, no run of a merge, and
   no snapshot. A closed PR's sweep that another PR pinned is such a run.
2. `reverted-on-show`: it shows a row of a reverted PR, if only by way of an append.
3. `older-on-show`: a newer standing publication has rows there, and none of it is shown.
   Or the newest is a snapshot that was never published, since that is nobody's incident.
4. None, if its newest standing publication lacks something there. That is the incident's to mend.
5. `points-hidden`: it lacks a point that `main` plans, and that any standing publication has
   stored there. Images and fingerprints do not tell points apart, and a point that maintainers
   took from a run on show is not hidden.
"""

import re
from dataclasses import dataclass

from reingest.sandbox.upstream import planner, results
from reingest.sandbox.upstream.dashboard import CURVE, LINE, curve_of, key_of, point_of, shown
from reingest.sandbox.upstream.mixes import detect_mix
from tests.histories.record import Publication, key_behind

FINE, INCIDENT, SUPERSEDED = "fine", "incident", "superseded"


@dataclass(frozen=True)
class WrongCurve:
    problem: str
    curve: tuple
    run: int
    owner: Publication | None
    keys: tuple[str, ...] = ()  # whose points are hidden


class Oracle:
    """The truth at the moment at which it is made."""

    def __init__(self, world, record, ignores_invisible_gaps=False):
        self.world, self.record, self.dashboard = world, record, world.dashboard
        self.ignores_invisible_gaps = ignores_invisible_gaps
        published_runs = self.dashboard.select_published_runs(self.dashboard.runs.values())
        self.published_runs = {run.source.id: run for run in published_runs}
        for run in self.dashboard.runs.values() if ignores_invisible_gaps else ():
            if run.is_pending and self._is_invisible(run):
                self.published_runs[run.source.id] = run
        self.shown = {}  # by curve
        for row in shown(published_runs):
            self.shown.setdefault(curve_of(row.point), []).append(row)
        self.standing = [each for each in record.publications if each.stands]
        self.gaps = {each: self._curves_with_gaps(each) for each in self.standing}
        self.due = {}  # by curve, oldest first
        for each in self.standing:
            for curve in {curve_of(point) for point in each.sweep.points}:
                self.due.setdefault(curve, []).append(each)

    def verdict(self, publication):
        gaps = self.gaps.get(publication)
        if not gaps:
            return FINE
        is_newest = any(self.due[curve][-1] is publication for curve in gaps)
        sweep_ids = {sweep.run.id for sweep in publication.sweeps}
        displayed_ids = ({row.run.source.id for row in self.shown.get(c, ())} for c in gaps)
        is_inherited = any(ids & sweep_ids and len(ids) > 1 for ids in displayed_ids)
        return INCIDENT if is_newest or is_inherited else SUPERSEDED

    def can_be_replanned(self, publication):
        """Whether `main` has the recovery workflow, and the merge's own planner accepts it."""
        store, sha = self.world.store, publication.merge
        parent, mix = str(store.get(sha).parent_ids[0]), detect_mix(store, sha)
        if not (self.world.mix.replans_merges and mix.reports_ingests):
            return False
        return planner.changelog_at(store, sha).startswith(planner.changelog_at(store, parent))

    def has_undecidable_run(self, curves):
        """Whether a pending run on one of `curves` shares its date with a published run there."""
        published_dates = _list_workload_dates(
            self.dashboard.select_published_runs(self.dashboard.runs.values())
        )
        pending_dates = _list_workload_dates(
            r for r in self.dashboard.runs.values() if r.is_pending
        )
        workloads = {curve[: len(CURVE)] for curve in curves}
        return any(workload in workloads for _, workload in pending_dates & published_dates)

    def wrong_curves(self):
        return list(filter(None, map(self._problem, self.shown)))

    def buried(self):
        """Return each curve and publication where a run is stored, but under older results."""
        return {
            (curve, newer)
            for curve in self.shown
            for newer in self._newer_and_unseen(curve)
            for sweep in newer.sweeps
            if (stored := self._stored(sweep))
            and stored.rank < self.shown[curve][0].winner.rank
            and any(curve_of(point) == curve for point in sweep.points)
        }

    def owner(self, run):
        """Return the publication that accounts for a run, rightly ingested or not."""
        for each in self.record.publications:
            is_its_sweep = any(run is sweep.run for sweep in each.sweeps)
            is_its_merge = run.event.name == "push" and run.event.sha == each.merge
            if is_its_sweep or is_its_merge or (each.pr and run.event.pr is each.pr):
                return each
        return None

    def _stored(self, sweep):
        stored = self.published_runs.get(sweep.run.id)
        return stored if stored and stored.attempt >= sweep.attempt else None

    def _contradicts_trailers(self, stored):
        """Whether each ingest of `stored` was under a merge commit that pins another attempt."""
        recoveries = (pr for each in self.record.merged for pr in each.recoveries if pr.merge_sha)
        if any(
            self._read_trailers(pr.merge_sha, stored.source) == stored.attempt for pr in recoveries
        ):
            return False
        log_line = f"Source run: {stored.source.id} (attempt {stored.attempt})"
        payloads = (
            run.event.payload
            for run in self.world.app_runs
            if any(log_line in line for job in run.all_jobs for _, line in job.log)
        )
        merge_runs = (self.world.actions.runs.get(int(p["merge-run-id"])) for p in payloads)
        pins = [self._find_pinned_attempt(merge_run, stored.source) for merge_run in merge_runs]
        return not any(pin in (None, stored.attempt) for pin in pins)

    def _find_pinned_attempt(self, merge_run, source):
        is_push = merge_run is not None and merge_run.event.name == "push"
        return self._read_trailers(merge_run.event.sha, source) if is_push else None

    def _read_trailers(self, sha, source):
        """Return the attempt of `source` that the commit `sha` pins, or `None`."""
        store = self.world.store
        pattern = rf"^Reuse-Run-Id: {source.id}\nReuse-Run-Attempt: (\d+)$"
        match = re.search(pattern, store.get(sha).message, re.M)
        return int(match[1]) if match and detect_mix(store, sha).pins_by_trailers else None

    def _curves_with_gaps(self, publication):
        parts = {(key_behind(point), curve_of(point)) for point in publication.sweep.points}
        return {
            curve
            for key, curve in parts
            if not any(self._is_whole(sweep, key, curve) for sweep in publication.sweeps)
        }

    def _is_whole(self, sweep, key, curve):
        stored = self._stored(sweep)
        points = [p for p in sweep.points if (key_behind(p), curve_of(p)) == (key, curve)]
        if not (stored and points) or self._contradicts_trailers(stored):
            return False
        attempt = sweep.run.id, stored.attempt
        for point in filter(None, (self.dashboard.corrected(attempt, p) for p in points)):
            found = stored.points.get(key_of(point))
            if found is None or not self._has_expected_values(stored, found, point):
                return False
            if point["benchmark_type"] == "agentic_traces" and found["id"] not in stored.traces:
                return False
        evals = (row for row in sweep.evals if key_behind(row) == key)
        return all(key_of(row) in stored.evals for row in evals if row["isl"] == points[0]["isl"])

    def _is_invisible(self, pending_run):
        runs_after_release = self.published_runs | {pending_run.source.id: pending_run}
        return _get_public_state(self.published_runs) == _get_public_state(runs_after_release)

    def _has_expected_values(self, stored, stored_point, measured_point):
        if stored_point["metrics"] == measured_point["metrics"]:
            return True
        if not (self.ignores_invisible_gaps and stored_point["metrics"]["tput_per_gpu"]):
            return False
        is_displayed = any(row.run is stored for rows in self.shown.values() for row in rows)
        has_artifacts = stored.source.get_attempt(stored.attempt).kept(self.world.now)
        return not (is_displayed and has_artifacts)

    def _problem(self, curve):
        runs = sorted({row.run.source for row in self.shown[curve]}, key=lambda run: -run.id)
        owners = {run.id: self.owner(run) for run in runs}
        for run, owner in owners.items():
            if owner is None:
                return WrongCurve("stray-on-show", curve, run, None)
        for run, owner in owners.items():
            if owner.is_reverted:
                return WrongCurve("reverted-on-show", curve, run, owner)
        top = self.shown[curve][0].winner.source.id
        if any(self._has_rows(newer, curve) for newer in self._newer_and_unseen(curve)):
            return WrongCurve("older-on-show", curve, top, owners[top])
        newest = self.due.get(curve, [None])[-1]
        if newest and not (newest.pr or self._stored(newest.sweep)):
            return WrongCurve("older-on-show", curve, top, owners[top])
        if not newest or curve in self.gaps[newest]:
            return None
        keys = self._keys_hidden(curve)
        return WrongCurve("points-hidden", curve, top, owners[top], keys) if keys else None

    def _has_rows(self, publication, curve):
        stored = filter(None, map(self._stored, publication.sweeps))
        return any(curve_of(point) == curve for run in stored for point in run.points.values())

    def _newer_and_unseen(self, curve):
        due, rows = self.due.get(curve, []), self.shown[curve]
        top = self.owner(rows[0].winner.source)
        seen = {self.owner(run) for run in {row.run.source for row in rows}}
        return (
            [each for each in due[due.index(top) + 1 :] if each not in seen] if top in due else []
        )

    def _keys_hidden(self, curve):
        overrides, rows = self.dashboard.overrides, self.shown[curve]
        on_show = {(row.run.source.id, row.run.attempt) for row in rows}
        corrections = overrides.purged_points + overrides.relabelled_points
        excused = [row.point for row in rows]
        excused += [each.point for each in corrections if each.attempt in on_show]
        stored = {
            _place(point)
            for run in self.published_runs.values()
            if self.owner(run.source) in self.due[curve]
            for point in run.points.values()
        }
        hidden = stored - set(map(_place, excused))
        return tuple(
            sorted({key for key, point in self._planned(curve) if _place(point) in hidden})
        )

    def _planned(self, curve):
        store = self.world.store
        for key, config in planner.configs_at(store, store.main).items():
            for scenario in (planner.FIXED, planner.AGENTIC) if key.startswith(curve[0]) else ():
                for planned in planner.points_of(config, scenario):
                    point = point_of(results.benchmark_row(planned))
                    if curve_of(point) == curve:
                        yield key, point


def _get_public_state(runs_by_id):
    """Return the ids of the displayed rows, and the dates on which each workload has rows."""
    runs = runs_by_id.values()
    return {row.point["id"] for row in shown(runs)}, _list_workload_dates(runs)


def _list_workload_dates(runs):
    return {
        (run.date, tuple(point[field] for field in CURVE))
        for run in runs
        for point in run.points.values()
    }


def _place(point):
    return curve_of(point), *(
        point[field] for field in (*LINE, "spec_method", "prefill_tp", "conc")
    )
