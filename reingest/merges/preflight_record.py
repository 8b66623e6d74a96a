"""What the preflight has shown on a PR, and which of its stops a maintainer has accepted."""

import hashlib
import json
from collections.abc import Collection, Iterable
from datetime import datetime

from pydantic import BaseModel, ValidationError

from reingest.findings import Finding
from reingest.github.commands import Command, read_commands
from reingest.github.markers import Marker, read_markers
from reingest.github.repository import Repository

KIND = "preflight"


class ShownStop(BaseModel):
    digest: str  # of its message and evidence
    after: int  # the PR's last comment at the time
    since: datetime | None = None  # left out by the edit that shows it, as only GitHub knows when

    def precedes(self, command: Command) -> bool:
        comment = command.comment
        return bool(self.since and comment.created_at >= self.since and comment.id > self.after)


class PreflightRecord(BaseModel):
    """The marker of the preflight's comment, stored on GitHub as it stands."""

    run: int | None = None  # that the merge would publish
    shown: dict[str, ShownStop] = {}  # the waivable stops, by id

    @classmethod
    def of(cls, marker: Marker) -> "PreflightRecord":
        try:
            record = cls.model_validate(marker.fields)
        except ValidationError:
            return cls()
        for stop in record.shown.values():
            stop.since = stop.since or marker.comment.updated_at
        return record

    def showing(
        self, findings: Collection[Finding], run: int | None, after: int
    ) -> "PreflightRecord":
        """Returns the record once these are shown. A stop that has gone is kept: it may return."""
        shown = dict(self.shown)
        for id in {finding.id for finding in findings if finding.waivable}:
            digest = _digest(finding for finding in findings if finding.id == id)
            if id not in shown or shown[id].digest != digest:
                shown[id] = ShownStop(digest=digest, after=after)
        return PreflightRecord(run=run or self.run, shown=shown)

    def covers(self, command: Command) -> bool:
        """Whether each stop that the command names was on show, as it is now, when it was made."""
        ids = command.arguments.split()
        return bool(ids) and all(
            id in self.shown and self.shown[id].precedes(command) for id in ids
        )

    def accepted(self, commands: Iterable[Command]) -> dict[str, str]:
        """Returns who has accepted each stop, by its id."""
        valid = filter(self.covers, commands)
        return {id: command.comment.author for command in valid for id in command.arguments.split()}


def read_preflight_record(github: Repository, pr: int) -> PreflightRecord | None:
    """Returns None if the preflight has never commented on the PR."""
    return next(map(PreflightRecord.of, read_markers(github, pr, KIND)), None)


def accepted_before_merge(github: Repository, pr: int | None, run: int | None) -> set[str]:
    """Returns the ids of the stops that a maintainer accepted on the PR, for this run."""
    record = read_preflight_record(github, pr) if pr else None
    if pr is None or record is None or record.run not in (run, None):
        return set()
    commands = read_commands(github, pr, "accept")
    if commands and (merged_at := github.pulls.get(pr).merged_at):
        commands = [each for each in commands if each.comment.created_at <= merged_at]
    return set(record.accepted(commands))


def _digest(findings: Iterable[Finding]) -> str:
    facts = sorted((finding.message, finding.evidence) for finding in findings)
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]
