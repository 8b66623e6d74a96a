"""A schedule is a loss, two steps with their troubles, and a last run in peace."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import strategies as st

from reingest.errors import BadInput, Failure
from reingest.sandbox.upstream.configs import AGENTIC_KEY
from reingest.sandbox.upstream.mixes import M1, M2, M3, P1, P2
from reingest.sandbox.world import MAINTAINER, STRANGER
from tests.commenting import offered_command, one_round
from tests.promises import meddling
from tests.promises.auditor import DONE, Auditor
from tests.promises.operator_requests import OPERATORS
from tests.promises.operators import recover_and_die, recover_together
from tests.promises.troubles import MEDDLING, MOMENTS, SIDES, TROUBLES, Troubles
from tests.recoveries import ids, loss, open_desk

WAIVERS = ["no-push-run", "earlier-attempt-lost", "app-unchanged", "run-stuck"]
CAUSES = ("L1", "L3", "L7", "L8", "L9", "L10", "L11")
CURRENT_LOSSES = {cause: loss(M3, cause) for cause in (*CAUSES, "L15", "L16", "L17", "L17-rerun")}
WORKFLOW_LOSSES = {
    "trailers-missing": "trailers-missing",
    "append-only-lost": "append-only-lost",
    "AgentX L8": loss(M3, "L8", AGENTIC_KEY),
    "AgentX L17-rerun": loss(M3, "L17-rerun", AGENTIC_KEY),
}
OLDER_LOSSES = {f"{m.name} {c}": loss(m, c) for m in (P1, M2, P2, M1) for c in CAUSES}
LOSS_GROUPS = (WORKFLOW_LOSSES, CURRENT_LOSSES, {"pinned-attempt": "pinned-attempt"}, OLDER_LOSSES)
STORIES = {name: story for group in LOSS_GROUPS for name, story in group.items()}
WITHOUT_A_SOURCE = {"artifacts-expired", "rows-missing", "app-run-failed"}

COMMAND_TROUBLES = st.sampled_from(["a stranger's", "edited", "the plan changes", "read twice"])
OPERATOR, DICE = st.integers(0, 1), st.integers(0, 999)
STEP = st.one_of(
    st.tuples(st.just("recover"), TROUBLES, OPERATOR),
    st.tuples(st.just("recover_and_die"), TROUBLES, OPERATOR, SIDES, MOMENTS),
    st.tuples(st.just("recover_together"), TROUBLES, DICE),
    st.tuples(st.just("approve_by_comment"), TROUBLES, COMMAND_TROUBLES, DICE),
    st.tuples(st.just("meddle_in_between"), MEDDLING, st.sampled_from([0, 40, 700])),
)
# Drawn whole before it is played, since Hypothesis drops many a draw halfway.
SCHEDULES = st.tuples(
    st.one_of(*(st.sampled_from(list(group)) for group in LOSS_GROUPS)),
    st.sampled_from([0, 0, 1]),
    st.booleans(),
    st.tuples(STEP, STEP),
)


def play(story, reviews, admin, steps):
    with TemporaryDirectory() as directory, open_desk(STORIES[story], Path(directory)) as desk:
        Player(desk, reviews, admin).play(steps)


def fields(comment):
    return json.loads(re.match(r"<!-- \S+ \S+ (.*) -->", comment.body)[1])


class Player:
    """Plays the steps of one schedule on a lost ingest."""

    def __init__(self, desk, reviews, admin):
        self.desk = desk
        self.world, self.auditor = desk.world, Auditor(desk)
        self.world.hub.rules.reviews = reviews
        self.tokens = [self.world.token, self.world.hire(OPERATORS[1])]
        self.troubles = Troubles(desk, self.auditor, self.tokens)
        self.is_admin = admin and not reviews  # so that any bypass is that of a check
        self.world.operator.role = "admin" if self.is_admin else self.world.operator.role
        self.plans_approved = {}  # by the id of each command that should count

    def play(self, steps):
        for name, *details in steps:
            getattr(self, name)(*details)
            self.auditor.check()
            self.a_command_approves_only_the_plan_that_a_writer_saw()
        self.finish_in_peace()

    def recover(self, troubles, operator):
        self.run(troubles, lambda: [self.desk.recover(**self.as_operator(operator))])

    def recover_and_die(self, troubles, operator, side, moment):
        options = self.as_operator(operator)
        self.run(troubles, lambda: [recover_and_die(self.desk, side, *moment, **options)])

    def recover_together(self, troubles, dice):
        def work():
            self.auditor.merges_may_cross |= self.desk.faults.merges_left_open > 0
            return recover_together(self.desk, self.tokens, dice, accept=WAIVERS)

        self.run(troubles, work)

    def approve_by_comment(self, troubles, trouble, dice):
        desk, world = self.desk, self.world
        self.run([], lambda: one_round(desk) or [None])
        text, shown = offered_command(desk) or "/reingest approve", desk.comments("plan")
        desk.clock.sleep(2)
        author = STRANGER if trouble == "a stranger's" else MAINTAINER
        command = world.comment(world.incident.pr, text, author)
        if trouble == "edited":
            desk.clock.sleep(2)
            world.edit_comment(command, f"{text} ")
        elif author == MAINTAINER and shown:
            self.plans_approved[command.id] = fields(shown[0])["plan"]
        if trouble == "the plan changes":
            self.troubles.let(meddling.rerun_the_source)

        def read_twice():
            self.auditor.merges_may_cross |= desk.faults.merges_left_open > 0
            return recover_together(desk, self.tokens, dice, yes=False)

        self.run(
            troubles, read_twice if trouble == "read twice" else lambda: one_round(desk) or [None]
        )

    def a_command_approves_only_the_plan_that_a_writer_saw(self):
        for approval in map(fields, self.desk.comments("approval")):
            if url := approval.get("command_url"):
                assert self.plans_approved.get(int(url.rpartition("-")[2])) == approval["plan"]

    def meddle_in_between(self, meddle, seconds):
        self.troubles.let(meddle)
        self.world.wait(seconds)

    def finish_in_peace(self):
        """Whatever came before, running it again gets the rows published, or says why not."""
        self.troubles.end()
        for _ in range(4):
            [report] = self.run([], lambda: [self.desk.recover(accept=WAIVERS)])
            self.world.settle()
            self.auditor.check()
            if report.outcome in DONE or self.cannot_be_published(report):
                break
            if "in-flight" in ids(report):  # someone's dropped dispatch is expected for that long
                self.world.wait(600)
        if report.outcome in DONE:
            assert self.auditor.newer_sources or self.desk.counted("rows_published")
            assert not any(pr.is_open for pr in meddling.recovery_prs(self.world))
        else:
            assert self.cannot_be_published(report), report.findings

    def cannot_be_published(self, report):
        is_superseded = self.auditor.newer_sources and "superseded" in ids(report)
        is_gone = self.troubles.artifacts_are_lost and WITHOUT_A_SOURCE & set(ids(report))
        return is_superseded or is_gone

    def run(self, troubles, work):
        could_watch = False
        try:
            with self.troubles.begin(troubles):
                reports = work()
        except Failure as failure:
            is_explained = any(each in str(failure) for each in self.troubles.causes_of_bad_input)
            if isinstance(failure, BadInput) and not is_explained:
                raise
            reports, could_watch = [None], re.search("^fetching|rename|new name", str(failure))
        for report in filter(None, reports):
            self.auditor.check_report(report)
        if all(reports) or could_watch:
            self.auditor.no_gpu_job_of_ours_is_running()
        self.auditor.check()
        return reports

    def as_operator(self, number):
        return {"token": self.tokens[number], "accept": WAIVERS, "admin": self.is_admin}
