"""Holds what reingest says of a history to the oracle. Each check yields its complaints."""

from collections import Counter
from datetime import timedelta
from traceback import format_exc

from reingest.sandbox.stories.corrections import merge_purge_pr
from reingest.sandbox.upstream.dashboard import curve_of
from tests.histories.generator import DAY, History
from tests.histories.oracle import FINE, INCIDENT, SUPERSEDED, Oracle
from tests.recoveries import ids, open_desk
from tests.withdrawals import on_show, withdraw

WAIVABLE = ("uncovers-wrong-curve", "run-has-corrections")
PR_OBSTACLES = {"append-only", "config-removed"}  # the recovery workflow has neither
NOTHING_TO_DO = ("already-published", "nothing-owed")


class SkewedClock:
    def __init__(self, clock, minutes):
        self.clock, self.sleep, self.skew = clock, clock.sleep, timedelta(minutes=minutes)

    def now(self):
        return self.clock.now() + self.skew


def examine(seed, folder):
    """Play the history of a seed, and return its events and all that reingest got wrong."""
    history = History(seed)
    with open_desk(history.begin, folder) as desk:
        try:
            for complaint in Examination(history, desk).run():
                history.note(f"WRONG: {complaint}")
        except Exception:  # a crash is told with its story, too
            history.note(f"WRONG: {format_exc(limit=-6)}")
    events = history.record.events
    return events, [event for event in events if " WRONG: " in event]


class Examination:
    def __init__(self, history, desk):
        self.history, self.record, self.dice = history, history.record, history.dice
        self.desk, self.world = desk, desk.world
        self.said = None  # by the last scan, unless something has happened since
        self.incidents = {}  # of the last scan, by name
        self.ignores_invisible_gaps = True  # the mode of the oracle that matches the last scan

    def run(self):
        desk, clock = self.desk, self.desk.clock
        yield from self.scan("the first scan")
        self.history.go_on()
        self.said = None
        yield from self.scan("a scan with a warm cache")
        yield from self.plan()
        desk.move_to_another_machine()
        yield from self.scan("a scan with no cache")
        minutes = self.dice.choice([-10, 10])
        desk.clock = SkewedClock(clock, minutes)
        yield from self.scan(f"a scan on a clock {minutes} minutes off")
        if self.dice.random() < 0.5:
            desk.clock = clock
            self.history.note("The clock is set right")
        # Time cannot be turned back, so half of the histories are recovered first.
        for check in self.dice.sample([self.wait_a_month, self.recover], 2):
            yield from check()
        yield from self.withdraw()

    def truth(self):
        return Oracle(self.world, self.record, self.ignores_invisible_gaps)

    def wait_a_month(self):
        self.world.wait(30 * DAY)
        yield from self.scan("a scan a month later")

    def scan(self, which):
        report = self.desk.scan(days=90)
        self.incidents = {self._name(incident): incident for incident in report.incidents}
        states = sorted((self._name(each), each.state) for each in report.incidents)
        curves = report.wrong_curves
        said = states, sorted(map(_gist, curves))
        if said == self.said:
            complaints = []  # they have been made
        else:
            complaints = self._compare_with_oracle(states, curves)
            if self.said is not None:
                complaints.append(f"says {said}, and the one before said {self.said}")
        for listed in ("unknown", "in_flight"):
            complaints += [f"lists {self._name(e)} as {listed}" for e in getattr(report, listed)]
        self.said = said
        return [f"{which} {complaint}" for complaint in complaints]

    def _compare_with_oracle(self, states, curves):
        """Select the oracle's mode with the fewest disagreements, and return those."""
        errors_by_mode = {}
        for mode in (True, False):
            truth = Oracle(self.world, self.record, ignores_invisible_gaps=mode)
            errors_by_mode[mode] = [*self._incidents(states, truth), *self._curves(curves, truth)]
        self.ignores_invisible_gaps = min(errors_by_mode, key=lambda m: len(errors_by_mode[m]))
        return errors_by_mode[self.ignores_invisible_gaps]

    def _name(self, listed):
        """A commit that maps to no PR on GitHub is listed by its SHA."""
        by_merge = {each.merge: each.name for each in self.record.merged}
        return f"PR {listed.pr}" if listed.pr else by_merge.get(listed.merge, listed.merge)

    def _incidents(self, states, truth):
        expected = {each.name: truth.verdict(each) for each in self.record.merged}
        found = {name: SUPERSEDED if state == SUPERSEDED else INCIDENT for name, state in states}
        if len(found) < len(states):
            yield f"lists a PR twice: {states}"
        for name in sorted(expected | found):
            if found.get(name, FINE) != expected.get(name, FINE):
                state = dict(states).get(name, FINE)
                yield f"calls {name} {state}, not {expected.get(name, FINE)}"

    def _curves(self, curves, truth):
        """Curves are counted for each problem and run, so that their spelling is free."""
        wrong = truth.wrong_curves()
        expected, found = Counter(map(_gist, wrong)), Counter(map(_gist, curves))
        yield from (f"misses {n} curves of {gist}" for gist, n in (expected - found).items())
        yield from (f"makes up {n} curves of {gist}" for gist, n in (found - expected).items())
        owners = {each.run: each.owner for each in wrong if each.owner}
        for curve in curves:
            if owner := owners.get(curve.run):
                prs = [pr.number for pr in (owner.pr, *owner.recoveries) if pr] or [None]
                if curve.pr not in prs:
                    yield f"ascribes run {curve.run} to PR {curve.pr}, not to {owner.name}"

    def plan(self):
        """Plan each PR that has a gap and one that has none, and compare with oracle and scan."""
        truth, strict_oracle = self.truth(), Oracle(self.world, self.record)
        fine = [each for each in self.record.merged if strict_oracle.verdict(each) == FINE]
        others = [each for each in self.record.merged if each not in fine]
        for each in others + self.dice.sample(fine[1:] or fine, 1):
            plan, verdict = self.desk.plan(each.pr.number), truth.verdict(each)
            if not _agrees(plan, verdict, each.stands):
                yield f"the plan for {each.name} is {plan.outcome} {ids(plan)}, but it is {verdict}"
            yield from _compare_scan_with_plan(each, self.incidents.get(each.name), plan)

    def recover(self):
        truth, prs = self.truth(), self.world.hub.pulls
        losses = [each for each in self.record.merged if truth.verdict(each) != FINE]
        for each in self.dice.sample(losses, len(losses)):
            before, known = truth.buried(), set(prs)
            report = self.desk.recover(each.pr.number)
            self.world.settle()
            each.recoveries += [prs[number] for number in prs.keys() - known]
            result = f"{report.outcome} by {report.route} {ids(report)}"
            self.history.note(f"reingest recovers {each.name}: {result}")
            truth = self.truth()
            if report.outcome == "recovered" and truth.verdict(each) != FINE:
                yield f"{each.name} is called recovered, but not all of it is stored"
            if PR_OBSTACLES & set(ids(report)) and truth.can_be_replanned(each):
                yield f"the recovery of {each.name} stops, although the workflow can publish it"
            if report.outcome == "failed":
                yield f"the recovery of {each.name} fails, although nothing is broken any more"
            for name in sorted({newer.name for _, newer in truth.buried() - before}):
                yield f"after the recovery of {each.name}, older results hide those of {name}"
        if losses:
            self.said = None
            yield from self.scan("the scan after the recoveries")

    def withdraw(self):
        """Withdraw a run that is wrong on a curve, or any other, and hold it to its forecast."""
        world, before = self.world, self.truth()
        stored = {id: run for id, run in world.dashboard.runs.items() if run.points}
        if not stored:
            return
        wrong = sorted({each.run for each in before.wrong_curves()})
        run = stored[self.dice.choice(wrong if wrong and self.dice.random() < 0.7 else [*stored])]
        source, curves = run.source, {curve_of(point) for point in run.points.values()}
        plan = withdraw(self.desk, source.url, accept=WAIVABLE)
        self.history.note(f"reingest withdraws run {source.id}: {plan.outcome} {ids(plan)}")
        if plan.outcome != "waiting":
            yield f"the withdrawal of run {source.id} opens no PR"
            return
        if "forecast-uncertain" in ids(plan) and before.has_undecidable_run(curves):
            return  # no response says whether the run that the purge uncovers is pending
        merge_purge_pr(world, plan.purge_pr)
        if (ended := withdraw(self.desk, source.url)).outcome != "withdrawn":
            yield f"the withdrawal of run {source.id} ends {ended.outcome} {ended.findings}"
        foretold = sorted(sorted((r.run, r.points) for r in each.after) for each in plan.curves)
        if foretold != (now := on_show(world, curves)):
            yield f"without run {source.id} its curves show {now}, not {foretold}"

        # Nothing says what is due once only one of a publication's runs is purged.
        owner, others = before.owner(source), world.dashboard.runs.values()
        if owner and (
            source is not owner.sweep.run or any(before.owner(r.source) is owner for r in others)
        ):
            return
        if owner:
            owner.purged = True
        after, known = self.truth(), {(w.curve, w.run, w.problem) for w in before.wrong_curves()}
        changed = [c for c in curves if _runs(before.shown.get(c)) != _runs(after.shown.get(c))]
        left = {(w.curve, w.run, w.problem) for w in after.wrong_curves() if w.curve in changed}
        if bool(left - known) != ("uncovers-wrong-curve" in ids(plan)):
            yield f"the purge of run {source.id} uncovers {left - known}, unlike its plan"
        self.said = None
        yield from self.scan("the scan after the withdrawal")


def _runs(rows):
    return Counter(row.run.source.id for row in rows or ())


def _compare_scan_with_plan(publication, incident, plan):
    """Yield an error unless `plan` has the status and cause of `incident`, which may be `None`."""
    state = FINE if incident is None else SUPERSEDED if incident.state == SUPERSEDED else INCIDENT
    plan_cause = plan.cause.id if plan.cause else None
    # Of several failed ingests, scan names the last, and plan the one that it would repeat.
    repeats_one_of_several = plan.repeats and (
        publication.recoveries or publication.has_workflow_run
    )
    if not _agrees(plan, state, publication.stands):
        yield f"for {publication.name}, scan says {state} and plan {plan.outcome} {ids(plan)}"
    elif incident and incident.cause != plan_cause and not repeats_one_of_several:
        yield f"for {publication.name}, scan has the cause {incident.cause} and plan {plan_cause}"


def _agrees(plan, verdict, stands):
    if verdict == FINE:
        return plan.outcome in (NOTHING_TO_DO if stands else (*NOTHING_TO_DO, "stopped"))
    if verdict == SUPERSEDED:
        return plan.outcome != "planned" and SUPERSEDED in [plan.outcome, *ids(plan)]
    return plan.outcome not in NOTHING_TO_DO and "in-flight" not in ids(plan)


def _gist(curve):
    keys = tuple(sorted(curve.keys)) if curve.problem == "points-hidden" else ()
    return str(curve.problem), curve.run, keys
