"""Random histories of a small InferenceX. A seed always gives the same one."""

from random import Random

from reingest.sandbox.faults import Faults
from reingest.sandbox.github.actions import RERUN_WINDOW
from reingest.sandbox.github.model import Event
from reingest.sandbox.stories import corrections, decoys, recoveries, stored_rows
from reingest.sandbox.stories.losses import ALL_CAUSES, APP_BUGS, TRAILER_CAUSES, lose_swept
from reingest.sandbox.upstream import e2e, planner
from reingest.sandbox.upstream.mixes import M1, M2, M3, P0, P1, P2
from reingest.sandbox.world import MAINTAINER, OPERATOR, Incident
from tests.histories.oracle import FINE, Oracle
from tests.histories.record import FAMILIES, Measured, Publication, Record, key_behind

MINUTE, HOUR, DAY = 60, 3600, 86_400
PAUSES = (2 * MINUTE, HOUR, 9 * HOUR, DAY, 3 * DAY)
# A history rests this long before it is judged, so that a stuck run is no longer in flight.
REST_DAYS = 4
# With its later events and a month more, a history still lies within a scan's 90 days.
BEGINS_DAYS_AGO = 30
ROW_CAUSES = [cause for cause in ALL_CAUSES if cause != "L18"]  # which needs a video config


class History:
    """Each event returns what happened in words, or None if it cannot happen now."""

    def __init__(self, seed):
        self.dice, self.record = Random(seed), Record()
        self.families = self.dice.sample(FAMILIES, self.dice.choice([1, 2, 2, 3]))
        self.weights = {
            self.publish: 5,
            self.lose: 9,
            self.publish_a_failed_sweep: 1,
            self.publish_with_invalid_power: 1,
            self.publish_with_warmup_timeout: 1,
            self.lose_the_second_attempt: 0.5,
            self.revert: 3,
            self.revert_a_revert: 5,
            self.recover_by_hand: 5,
            self.recover_in_part: 10,
            self.dispatch_by_hand: 1.5,
            self.run_recovery_workflow: 5,
            self.retire_config: 2,
            self.rerun_a_sweep: 3,
            self.expire_a_sweep: 1.5,
            self.delete_a_sweep: 1,
            self.purge: 2,
            self.correct: 2,
            self.corrupt_stored_run: 4,
            self.take_a_snapshot: 1.5,
            self.ingest_a_test_run: 1,
            self.upgrade: 1.5,
            self.merge_a_decoy: 1,
        }

    def begin(self, world):
        """Tell the part of the history that is over when the sandbox opens."""
        self.world = world
        mix = self.dice.choice([P0, P1, P2, M1, M2, *[M3] * 6])
        keys = tuple(key for family in self.families for key in family)
        world.found(mix, BEGINS_DAYS_AGO, keys)
        pr = world.newest_pr
        sweep = Measured.by(world.run_at(pr.head))
        self.record.publications.append(Publication(sweep, keys, pr, pr.merge_sha))
        self.note(f"Under {mix.name}, PR {pr.number} publishes {', '.join(keys)}: {_run(sweep)}")
        self._play(self.dice.randint(3, 7))

    def go_on(self):
        """Add a few events while the sandbox is open."""
        self._play(self.dice.randint(1, 2))
        self.world.wait(REST_DAYS * DAY)

    def note(self, words):
        self.record.events.append(f"{self.world.now:%m-%d %H:%M} {words}")

    def _play(self, events):
        world = self.world
        for _ in range(events):
            world.wait(self.dice.choice(PAUSES))
            words = None
            while words is None:
                words = self.dice.choices(list(self.weights), self.weights.values())[0]()
            world.settle()
            world.faults = Faults()  # what is left of a counted fault must not strike later
            self.note(words)
            if self._is_app_broken() and self.dice.random() < 0.7:
                self._mend()
        self._mend()

    def _mend(self):
        if self.world.app_code.head.bugs:
            self.world.mend_app()
            self.note("The app is mended")
        if self._is_app_broken():
            self.world.apply_migrations()
            self.note("The app's migrations are applied")

    def _is_app_broken(self):
        head = self.world.app_code.head
        return bool(head.bugs or head.migrations - self.world.dashboard.applied_migrations)

    # Merges

    def publish(self):
        publication, words = self._sweep()
        self._merge(publication)
        return f"{words} and is merged with its pin"

    def publish_a_failed_sweep(self):
        self.world.faults.failing_gpu_jobs = 1
        publication, words = self._sweep()
        self._merge(publication)
        return f"{words}, in which a job fails, and is merged with its pin"

    def publish_with_invalid_power(self):
        self.world.faults.invalid_power_rows = 1
        publication, words = self._sweep()
        self._merge(publication)
        return f"{words}, in which one row has invalid power, and is merged with its pin"

    def publish_with_warmup_timeout(self):
        self.world.faults.warmup_timeouts = 1
        return f"{self.publish()}; the app run times out while warming caches"

    def lose(self):
        publication, words = self._sweep()
        causes = [cause for cause in ROW_CAUSES if cause not in TRAILER_CAUSES]
        causes += ["L1", "L1", "L10", "L10", "L11", "stale", "L13-some", "L11-pending"]
        if self.world.mix.pins_by_trailers:
            causes += [*TRAILER_CAUSES, "L15"] * 2
        cause = self.dice.choice(causes)
        if cause == "stale" and not publication.append_only:
            return f"{words}; {self._merge_with_a_stale_pin(publication)}"
        cause = "L12" if cause == "stale" else cause
        self._lose(publication, cause)
        bug = f" (the app {APP_BUGS[cause]})" if cause in APP_BUGS else ""
        return f"{words} and is merged with the mishap {cause}{bug}"

    def lose_the_second_attempt(self):
        publication, words = self._sweep()
        run = publication.sweep.run
        self.world.ingest(run)
        self.world.rerun(run, delete_artifacts=self.dice.random() < 0.5)
        self.world.settle()
        publication.sweep = Measured.by(run)
        self._lose(publication, "L10")
        return f"{words}; attempt 1 is ingested by hand, attempt 2 is merged and lost to L10"

    def merge_a_decoy(self):
        decoy = self.dice.choice([decoys.edit_docs, decoys.fix_link])
        return f"PR {decoy(self.world).number} adds no entry ({decoy.__name__})"

    def retire_config(self):
        """Remove a config that a loss has measured. Each family keeps its first key."""
        world, configured_keys = self.world, self._list_configured_keys()
        keys = {family[1] for family in self.families if family[1:]} & configured_keys
        loss = self._pick_a_loss(lambda publication: keys & set(publication.keys))
        if loss is None or not world.mix.reports_ingests:
            return None
        key = min(keys & set(loss.keys))
        pr = world.open_pr(key, title=f"Retire {key}", fields={"retired": True})
        world.merge(pr)
        return f"PR {pr.number} retires {key}"

    def upgrade(self):
        if self.world.mix == M3:
            return None
        self.world.upgrade(M3 if self.world.mix == M2 else self.dice.choice([M2, M3, M3]))
        return f"PR {self.world.newest_pr.number} moves upstream to {self.world.mix.name}"

    def _sweep(self):
        keys, append_only = self._choose_keys(), self.dice.random() < 0.2
        fields = {"append-only": True} if append_only else {}
        pr = self.world.open_pr(*keys, fields=fields, entry_each=self.dice.random() < 0.6)
        sweep = Measured.by(self.world.sweep(pr))
        verb = "appends to" if append_only else "updates"
        words = f"PR {pr.number} {verb} {', '.join(keys)} with {_run(sweep)}"
        return Publication(sweep, keys, pr, append_only=append_only), words

    def _choose_keys(self):
        dice = self.dice
        families = self.families if dice.random() < 0.3 else [dice.choice(self.families)]
        configured_keys = self._list_configured_keys()
        families = [[key for key in keys if key in configured_keys] for keys in families]
        chosen = (keys if dice.random() < 0.7 else [dice.choice(keys)] for keys in families)
        return tuple(key for keys in chosen for key in keys)

    def _list_configured_keys(self):
        return set(planner.configs_at(self.world.store, self.world.store.main))

    def _merge(self, publication):
        self.world.pin(publication.pr, publication.sweep.run)
        publication.merge = self.world.merge(publication.pr)
        self.record.publications.append(publication)

    def _merge_with_a_stale_pin(self, publication):
        world, pr = self.world, publication.pr
        key, share = publication.keys[0], pr.number / 10_000  # a value that it has never had
        world.push(pr, lambda edit: edit.retune(key, share), "Retune [skip-sweep]")
        world.push(pr, lambda edit: edit.write(f"docs/{pr.number}.md", "Retuned"))
        fresh = Measured.by(world.sweep(pr))
        self._merge(publication)
        publication.sweep = fresh
        return f"it is retuned and swept anew with {_run(fresh)}, and merged with the first pin"

    def _lose(self, publication, cause):
        incident = lose_swept(self.world, cause, publication.pr, publication.sweep.run)
        publication.merge = incident.merge
        self.record.publications.append(publication)

    # Reverts

    def revert(self):
        chosen = self._pick(lambda p: p.pr.merge_sha and not p.reverts)
        return chosen and self._revert(chosen, chosen.pr)

    def revert_a_revert(self):
        chosen = self._pick(lambda p: len(p.reverts) == 1)
        return chosen and self._revert(chosen, chosen.reverts[0])

    def _revert(self, publication, pr):
        publication.reverts.append(decoys.revert(self.world, pr))
        return f"PR {publication.reverts[-1].number} reverts PR {pr.number}"

    # Repairs by hand

    def recover_by_hand(self):
        chosen = self._pick_a_loss(lambda p: p.sweep.run.kept(self.world.now))
        if chosen is None:
            return None
        if not self._list_configured_keys() >= set(chosen.keys):
            return None
        world, is_lost_too = self.world, self.dice.random() < 0.15
        omits_trailers = world.mix.pins_by_trailers and self.dice.random() < 0.3
        world.faults.vanishing_dispatches += is_lost_too
        pr = recoveries.open_recovery(world, self._incident(chosen), self.dice.random() < 0.3)
        world.merge(pr, "* Repeat the entries" if omits_trailers else "")
        chosen.recoveries.append(pr)
        dropped = ", without append-only" * chosen.append_only
        lost = (
            ", without trailers" if omits_trailers else ", and its dispatch vanishes" * is_lost_too
        )
        return f"PR {pr.number} recovers {chosen.name} by hand{dropped}{lost}"

    def recover_in_part(self):
        def can_be_split(publication):
            changelog = planner.changelog_at(self.world.store, publication.merge).decode()
            has_entries = changelog.count(f"{publication.pr.url}\n") > 1
            if not self._list_configured_keys() >= set(publication.keys):
                return False
            return has_entries and not (publication.append_only or publication.recoveries)

        chosen = self._pick_a_loss(can_be_split)
        if chosen is None:
            return None
        keys = self.dice.sample(chosen.keys, self.dice.randrange(1, len(chosen.keys)))
        pr = recoveries.recover_in_part(self.world, self._incident(chosen), *keys)
        sweep = Measured.by(self.world.run_at(pr.head))
        chosen.recoveries.append(pr)
        chosen.partial_sweeps.append(sweep)
        return f"PR {pr.number} recovers only {', '.join(keys)} of {chosen.name}: {_run(sweep)}"

    def dispatch_by_hand(self):
        chosen = self._pick_loss_or_rerun(lambda p: self.world.runs_at(p.merge))
        if chosen is None:
            return None
        run = self.world.ingest(chosen.sweep.run, self.world.run_at(chosen.merge))
        return f"The ingest of {chosen.name} is dispatched by hand, and ends in {run.conclusion}"

    def run_recovery_workflow(self):
        """Start upstream's workflow by hand, for the merge's SHA or for the merge's run."""
        world, uses_merge_run = self.world, self.dice.random() < 0.35
        if not (uses_merge_run or world.mix.replans_merges) or world.mix.push_sweep:
            return None
        publication = self._pick_loss_or_rerun(
            lambda p: p.sweep.run.kept(world.now) and (world.runs_at(p.merge) or not uses_merge_run)
        )
        if publication is None:
            return None
        is_dropped = self.dice.random() < 0.15
        world.faults.vanishing_dispatches += is_dropped
        merge = world.run_at(publication.merge) if uses_merge_run else publication.merge
        run = world.start_recovery_workflow(publication.sweep.run, merge)
        publication.has_workflow_run = True
        world.settle()
        return (
            f"The recovery workflow runs for the {'run' if uses_merge_run else 'SHA'} of "
            f"{publication.name}: {run.conclusion}{', and its dispatch is dropped' * is_dropped}"
        )

    def _incident(self, publication):
        return Incident(publication.pr, publication.merge, publication.sweep.run, None, "")

    # What becomes of sweeps

    def rerun_a_sweep(self):
        def can_be_rerun(p):
            is_young = self.world.now - p.sweep.run.created_at < RERUN_WINDOW
            return is_young and self._is_intact(p) and p.stands and not p.corrected

        chosen = self._pick(can_be_rerun)
        if chosen is None:
            return None
        deletes_artifacts = self.dice.random() < 0.4
        self.world.rerun(chosen.sweep.run, delete_artifacts=deletes_artifacts)
        return f"The sweep of {chosen.name} is re-run{', deleting artifacts' * deletes_artifacts}"

    def expire_a_sweep(self):
        chosen = self._pick(self._is_intact)
        if chosen is None:
            return None
        self.world.expire(chosen.sweep.run)
        return f"The artifacts of {chosen.name} expire"

    def delete_a_sweep(self):
        """Delete the run that was pinned, which may be the wrong one."""
        # Once a run is gone, nothing tells which of its attempts was merged.
        chosen = self._pick(lambda p: self._is_intact(p) and p.sweep.attempt == 1)
        if chosen is None:
            return None
        pins = [c.body.split()[1] for c in chosen.pr.comments if c.body.startswith("/reuse")]
        run = self.world.actions.runs.get(int(pins[-1])) if pins else None
        if run is None or chosen.was_pushed_past_its_pr:
            return None
        self.world.delete_run(run)
        return f"Run {run.id} of {chosen.name} is deleted"

    def _is_intact(self, publication):
        """A sweep with a failed job is left alone: only its artifacts tell what it had."""
        run = publication.sweep.run
        is_complete = run.conclusion == "success" and not publication.sweep.has_withheld_rows
        return is_complete and run.kept(self.world.now)

    # The maintainers of the app

    def purge(self):
        oracle, stored = Oracle(self.world, self.record), list(self.world.dashboard.runs.values())
        wrong = {each.run for each in oracle.wrong_curves()}
        choices = [run for run in stored if run.source.id in wrong] or stored[1:]
        if not choices:
            return None
        run = self.dice.choice(choices)
        source, owner = run.source, oracle.owner(run.source)
        # Nothing says what is due once only one of a publication's runs is purged.
        if owner and sum(oracle.owner(each.source) is owner for each in stored) > 1:
            return None
        if owner and source is not owner.sweep.run:
            return None
        if owner:
            owner.purged = True
        if source.attempt == 1 and self.dice.random() < 0.3:
            corrections.purge_attempt(self.world, source)
            return f"Maintainers purge attempt 1 of run {source.id}"
        corrections.purge_run(self.world, source)
        return f"Maintainers purge run {source.id}"

    def correct(self):
        oracle, stored = Oracle(self.world, self.record), self.world.dashboard.runs
        chosen = self._pick(
            lambda p: p.stands and not (p.corrected or p.partial_sweeps or oracle.gaps[p])
        )
        if chosen is None:
            return None
        chosen.corrected, source = True, chosen.sweep.run
        how = self.dice.choice(["purge", "relabel", "append"])
        if how == "append" and not stored[source.id].append_only:
            corrections.make_append_only(self.world, source)
            return f"Maintainers make the run of {chosen.name} append-only"
        point = self.dice.choice(list(stored[source.id].points.values()))
        change = corrections.purge_point if how == "purge" else corrections.relabel_point
        change(self.world, source, id=point["id"])
        what = f"{key_behind(point)} at isl {point['isl']}, conc {point['conc']}"
        return f"Maintainers {'purge' if how == 'purge' else 'relabel'} {what} of {chosen.name}"

    def corrupt_stored_run(self):
        """Delete one row, eval or trace of a stored sweep, or alter one value."""
        stored_runs = self.world.dashboard.runs
        publication = self._pick(
            lambda p: p.sweep.run.id in stored_runs and p.stands and not p.corrected
        )
        if publication is None:
            return None
        run = stored_runs[publication.sweep.run.id]
        points = list(run.points.values())
        rows_by_verb = {
            stored_rows.drop_row: points,
            stored_rows.alter_value: points,
            stored_rows.drop_eval: list(run.evals.values()),
            stored_rows.drop_trace: [point for point in points if point["id"] in run.traces],
        }
        verb = self.dice.choice(list(rows_by_verb))
        if not rows_by_verb[verb]:
            return None
        row = verb(self.world, run.source, id=self.dice.choice(rows_by_verb[verb])["id"])
        description = f"{key_behind(row)} at isl {row['isl']}, conc {row['conc']}"
        return f"{verb.__name__} changes {description} of {publication.name}"

    # Sweeps on demand

    def take_a_snapshot(self):
        if self._is_app_broken():
            return None
        world, keys = self.world, self._choose_keys()
        every_key = sorted(planner.configs_at(world.store, world.store.main))
        bits = sum(1 << every_key.index(key) for key in keys)
        when = f"{world.now:%Y-%m-%d %H:%M:%S} UTC"
        name = f"Overview snapshot {when} ({world.store.main[:12]}/{bits:x})"
        sweep = Measured.by(self._sweep_on_demand(keys, name, OPERATOR))
        self.record.publications.append(Publication(sweep, keys))
        if self.dice.random() < 0.3:
            return f"A snapshot measures {', '.join(keys)} with {_run(sweep)}, which is lost"
        is_pending = self.dice.random() < 0.2
        world.faults.failed_writes += is_pending
        world.ingest(sweep.run)
        verb = "leaves pending" if is_pending else "publishes"
        return f"A snapshot {verb} {', '.join(keys)} with {_run(sweep)}"

    def ingest_a_test_run(self):
        keys = self._choose_keys()
        run = self._sweep_on_demand(keys, "Try a flag", MAINTAINER)
        self.world.ingest(run)
        return f"The test run {run.id} of {', '.join(keys)} is ingested by mistake"

    def _sweep_on_demand(self, keys, name, by):
        world, files = self.world, "configs/nvidia-master.yaml configs/amd-master.yaml"
        command = f"test-config --config-keys {' '.join(keys)} --no-evals --config-files {files}"
        inputs = {"generate-cli-command": command, "test-name": name, "ref": world.store.main}
        with world.locked():
            event = Event("workflow_dispatch", by, world.store.main, payload=inputs)
            run = e2e.dispatch(world, event)
        world.settle()
        assert run.artifacts, f"the sweep of {keys} measured nothing"
        return run

    def _pick(self, fits):
        """Choose a merged PR that fits, but not the one that began the history."""
        choices = [each for each in self.record.merged[1:] if fits(each)]
        return self.dice.choice(choices) if choices else None

    def _pick_a_loss(self, fits):
        oracle = Oracle(self.world, self.record)
        return self._pick(lambda p: oracle.verdict(p) != FINE and fits(p))

    def _pick_loss_or_rerun(self, predicate):
        """Choose a loss, or a PR whose sweep has a later attempt than the one that was merged."""
        oracle = Oracle(self.world, self.record)

        def is_candidate(publication):
            sweep = publication.sweep
            was_rerun = sweep.run.attempt > sweep.attempt
            is_unchanged = publication.stands and not publication.corrected
            return oracle.verdict(publication) != FINE or (was_rerun and is_unchanged)

        return self._pick(lambda publication: is_candidate(publication) and predicate(publication))


def _run(sweep):
    return f"run {sweep.run.id}"
