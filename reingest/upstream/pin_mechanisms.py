"""How a merge selects the run that upstream publishes: by a PR comment, or by commit trailers."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from reingest.github.repository import Repository
from reingest.upstream.causes import Cause

RUN_ID_TRAILER = "Reuse-Run-Id"
_NUMBER = "[1-9][0-9]{0,18}"
_VALUE_PATTERNS = {
    RUN_ID_TRAILER: _NUMBER,
    "Reuse-Run-Attempt": _NUMBER,
    "Reuse-Head-Sha": "[0-9a-f]{40}",
}


@dataclass(frozen=True)
class MergePin:
    """The source run and attempt that a squash commit pins for the PR head `head_sha`."""

    run_id: int
    attempt: int
    head_sha: str

    def format_trailers(self) -> str:
        values = (self.run_id, self.attempt, self.head_sha)
        return "\n".join(f"{k}: {value}" for k, value in zip(_VALUE_PATTERNS, values, strict=True))


class PinMechanism(ABC):
    @abstractmethod
    def find_merge_pin(self, message: str) -> MergePin | None:
        """Return the well-formed pin in a merge's commit `message`, if upstream reads one there."""

    @abstractmethod
    def describe_absent_pin(self, message: str) -> str:
        """Return a sentence if the commit `message` alone shows that there is no pin, else ""."""

    @abstractmethod
    def find_defect(self, github: Repository, pr: int, message: str) -> Cause | None:
        """Return what is wrong with the pin in `message`, the commit message that merged `pr`."""


class CommentPins(PinMechanism):
    """The merge run obeys the PR's newest authorized comment, and ignores the commit message."""

    def find_merge_pin(self, message: str) -> None:
        return None

    def describe_absent_pin(self, message: str) -> str:
        return ""

    def find_defect(self, github: Repository, pr: int, message: str) -> None:
        return None


class TrailerPins(PinMechanism):
    """The merge run obeys the squash commit's trailers. Comments serve only the PR's gate."""

    def find_merge_pin(self, message: str) -> MergePin | None:
        trailers = _read_trailers(message)
        for key, pattern in _VALUE_PATTERNS.items():
            if len(trailers[key]) != 1 or not re.fullmatch(pattern, trailers[key][0]):
                return None
        [run_id], [attempt], [head_sha] = trailers.values()
        return MergePin(int(run_id), int(attempt), head_sha)

    def describe_absent_pin(self, message: str) -> str:
        if any(_read_trailers(message).values()):
            return ""
        return f"The squash commit has none of the trailers {', '.join(_VALUE_PATTERNS)}."

    def find_defect(self, github: Repository, pr: int, message: str) -> Cause | None:
        pin = self.find_merge_pin(message)
        if pin is None:
            is_absent = self.describe_absent_pin(message)
            return Cause.TRAILERS_MISSING if is_absent else Cause.TRAILERS_MALFORMED
        pull, run = github.pulls.find(pr), github.actions.run(pin.run_id)
        if (pull and pull.head_sha != pin.head_sha) or (run and run.run_attempt != pin.attempt):
            return Cause.TRAILERS_OUTDATED
        return None


COMMENT_PINS, TRAILER_PINS = CommentPins(), TrailerPins()


def _read_trailers(message: str) -> dict[str, list[str]]:
    """Return each trailer's values. The subject, indented lines and longer values do not count."""
    lines = [line.partition(":") for line in message.split("\n")[1:]]
    return {
        key: [
            value.strip()
            for name, _, value in lines
            if name.lower() == key.lower() and len(value.split()) == 1
        ]
        for key in _VALUE_PATTERNS
    }
