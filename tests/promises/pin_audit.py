"""The auditor's rules on attempts, trailers and upstream's recovery workflow."""

import re
from datetime import datetime
from typing import NamedTuple

from reingest.sandbox.github.model import MAIN
from reingest.sandbox.github.runs import Run
from reingest.sandbox.upstream.recover_ingest import RECOVER_INGEST
from tests.promises.operator_requests import (
    BLIND_REQUESTS,
    BLIND_TIME,
    OPERATORS,
    find_operator,
    is_app_dispatch,
    list_approvals,
    list_approved_attempts,
    list_bodies,
    list_replies,
)


class LogPosition(NamedTuple):
    request_index: int
    timestamp: datetime


class Push(NamedTuple):
    position: LogPosition
    actor: str
    heads: dict[int, str]  # by PR number


class WorkflowDispatch(NamedTuple):
    run: Run
    position: LogPosition
    source_attempt: int
    earlier_runs: dict[Run, str | None]  # the conclusion that each had at `position`


class PinAudit:
    """Records the server's state at each merge, re-run and workflow dispatch, and checks it."""

    def __init__(self, world):
        self.world, self.incident = world, world.incident
        self.initial_attempts = self._list_stored_attempts()
        self.workflow_dispatches = []
        self._pushes = {}  # by commit on main
        self._reruns = {}  # by the source's new attempt: its position
        self._start_workflow, self._rerun = (
            world.dispatchable[RECOVER_INGEST.file],
            world.actions.rerun,
        )
        world.dispatchable[RECOVER_INGEST.file] = self._record_workflow_dispatch
        world.actions.rerun = self._record_rerun
        self._push, world.hub.push = world.hub.push, self._record_push

    def check(self):
        for sha, push in self._pushes.items():
            request_index = push.position.request_index
            senders = map(find_operator, self.world.requests[request_index : request_index + 1])
            if push.actor in senders:  # otherwise a test has made the merge
                self.check_trailers(sha)
        self.check_app_dispatches()
        for dispatch in self.workflow_dispatches:
            if dispatch.run.event.actor in OPERATORS:
                self.check_workflow_inputs(dispatch)
                self.check_workflow_was_idle(dispatch)
        self.check_stored_attempts()

    def check_trailers(self, sha):
        """Merge `sha` pins the approved attempt, and the PR's head, whose gate has succeeded."""
        world, message = self.world, self.world.store.get(sha).message
        position, _, heads = self._pushes[sha]
        head = heads[int(re.search(r"\(#(\d+)\)$", message, re.M)[1])]
        trailers = re.findall(r"(?im)^(reuse-[a-z-]+): (.*)$", message)
        source_id, attempt = self.incident.source.id, dict(trailers).get("Reuse-Run-Attempt")
        assert sorted(trailers) == [
            ("Reuse-Head-Sha", head),
            ("Reuse-Run-Attempt", attempt),
            ("Reuse-Run-Id", str(source_id)),
        ]
        assert int(attempt) in list_approved_attempts(world, source_id, position.request_index)
        assert "success" in [run.conclusion for run in world.runs_at(head)]

    def check_app_dispatches(self):
        """Each dispatch names an approved attempt, which is the one that its merge commit pins."""
        for index, body in list_bodies(self.world, is_app_dispatch):
            payload = body["client_payload"]
            attempt = int(payload.get("source-run-attempt", 0))
            source_id = int(payload["source-run-id"])
            assert attempt in list_approved_attempts(self.world, source_id, index), payload
            event = self.world.actions.runs[int(payload["merge-run-id"])].event
            if event.name == "push" and self.world.mix.pins_by_trailers:
                message = self.world.store.get(event.sha).message
                assert f"\nReuse-Run-Attempt: {attempt}\n" in message, payload

    def check_workflow_inputs(self, dispatch):
        source, index = self.incident.source, dispatch.position.request_index
        assert dispatch.run.event.payload == {
            "source-run-id": str(source.id),
            "original-merge-sha": self.incident.merge,
        }
        approved_attempts = list_approved_attempts(self.world, source.id, index)
        assert approved_attempts
        if dispatch.source_attempt not in approved_attempts:
            assert self._was_undetectable(self._reruns[dispatch.source_attempt], dispatch)

    def check_workflow_was_idle(self, dispatch):
        """No run of the workflow was visible and unfinished, whichever merge it is for."""
        actor, index = dispatch.run.event.actor, dispatch.position.request_index
        last_replies = list_replies(self.world, actor, 0, index)[-BLIND_REQUESTS:]
        listings = [e.at for e in last_replies if re.search(r"(yml|actions)/runs$", e.request.path)]
        listed_at = max(listings, default=dispatch.position.timestamp)
        pending_runs = [run for run, conclusion in dispatch.earlier_runs.items() if not conclusion]
        assert [run.url for run in pending_runs if run.created_at <= listed_at] == []

    def check_stored_attempts(self):
        """An unapproved attempt is stored only by an ingest that could not name the attempt."""
        source_id = self.incident.source.id
        approved_attempts = set(list_approved_attempts(self.world, source_id))
        for attempt in self._list_stored_attempts() - self.initial_attempts - approved_attempts:
            has_workflow_run = any(map(self._is_for_source, self.workflow_dispatches))
            assert has_workflow_run or not self.world.mix.pins_by_trailers, attempt
            assert attempt in self._reruns or self.has_manual_workflow_run(), attempt

    def has_manual_workflow_run(self):
        """Whether someone other than an operator has started the workflow for the source."""
        dispatches = filter(self._is_for_source, self.workflow_dispatches)
        return any(dispatch.run.event.actor not in OPERATORS for dispatch in dispatches)

    def may_replace(self, newer_source):
        """Whether a person accepted `superseded` after the merge of `newer_source`, or that merge
        came too shortly before an operator's workflow dispatch to be detected."""
        position = self._pushes[newer_source.event.pr.merge_sha].position
        for index, fields in list_approvals(self.world):
            if index > position.request_index and "superseded" in fields["accepted"]:
                return True
        return any(
            dispatch.run.event.actor in OPERATORS and self._was_undetectable(position, dispatch)
            for dispatch in self.workflow_dispatches
        )

    def _is_for_source(self, dispatch):
        return dispatch.run.event.payload["source-run-id"] == str(self.incident.source.id)

    def _was_undetectable(self, change, dispatch):
        """Whether the position `change` lies between an operator's last reads and `dispatch`."""
        actor, (index, timestamp) = dispatch.run.event.actor, dispatch.position
        replies = list_replies(self.world, actor, change.request_index, index)
        is_recent = change.request_index <= index and timestamp - change.timestamp <= BLIND_TIME
        return is_recent and len(replies) <= BLIND_REQUESTS

    def _list_stored_attempts(self):
        dashboard, source_id = self.world.dashboard, self.incident.source.id
        runs = [*dashboard.earlier_attempts.get(source_id, []), dashboard.runs.get(source_id)]
        return {run.attempt for run in runs if run}

    def _get_position(self):
        return LogPosition(len(self.world.requests), self.world.now)

    def _record_workflow_dispatch(self, world, event):
        runs = (run for run in world.actions.runs.values() if run.workflow == RECOVER_INGEST)
        conclusions = {run: run.conclusion for run in runs}
        run, attempt = self._start_workflow(world, event), self.incident.source.attempt
        self.workflow_dispatches.append(
            WorkflowDispatch(run, self._get_position(), attempt, conclusions)
        )
        return run

    def _record_rerun(self, run, *args, **kwargs):
        self._rerun(run, *args, **kwargs)
        if run is self.incident.source:
            self._reruns[run.attempt] = self._get_position()

    def _record_push(self, branch, sha, actor, *args, **kwargs):
        if branch == MAIN:
            heads = {number: pr.head for number, pr in self.world.hub.pulls.items()}
            self._pushes[sha] = Push(self._get_position(), actor, heads)
        self._push(branch, sha, actor, *args, **kwargs)
