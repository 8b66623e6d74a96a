"""Asking a person, and their waivers. A waiver covers the evidence that was shown, and no other."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Protocol, runtime_checkable

from reingest.findings import Finding, FindingKind, Halt, Outcome, blocking
from reingest.findings.approval import APPROVAL_NEEDED, DECLINED


@dataclass(frozen=True)
class Question:
    """A plan as it is put to a person in Prefect's UI and in a notice. Only `page` is Markdown."""

    key: str  # changes with whatever a yes would be given to
    subject: str  # such as "The recovery of PR 7"
    summary: Sequence[str]  # a few short lines
    findings: Sequence[Finding]
    page: str
    links: Sequence[tuple[str, str]] = ()  # label and URL
    offers_admin: bool = False
    offers_dismissal: bool = False
    comment_url: str = ""  # where it can be answered on GitHub


@dataclass(frozen=True)
class Answer:
    approved: bool | None  # None gives only waivers, where nobody is there to say yes or no
    accept: frozenset[str] = frozenset()
    admin: bool = False
    dismisses: bool = False  # a no, to this plan and to any later one
    reason: str = ""  # for a no


# Puts a flow's question to a person. It returns None where nobody is there to answer.
Ask = Callable[[Any], Answer | None]


@runtime_checkable
class Remembers(Protocol):
    """An `Ask` that may have been answered before this run, or this round of it, began."""

    def has_declined(self, plan: Any) -> bool: ...


@dataclass(frozen=True)
class AskOnce:
    """An `Ask` that remembers the answer to each plan.

    With it a command asks before the slow start of Prefect. The flow then plans anew, and gets
    that answer if the plan is the same. Any other plan is put to the person.
    """

    ask: Ask
    key: Callable[[Any], str] = attrgetter("digest")
    answers: dict[str, Answer | None] = field(default_factory=dict)

    def __call__(self, plan: Any) -> Answer | None:
        if (key := self.key(plan)) not in self.answers:
            self.answers[key] = self.ask(plan)
        return self.answers[key]

    def has_declined(self, plan: Any) -> bool:
        answer = self.answers.get(self.key(plan))
        return answer is not None and answer.approved is False


@dataclass
class Consent:
    """What the operator said beforehand, and how to ask for the rest. The default is no."""

    yes: bool = False
    accept: frozenset[str] = frozenset()
    admin: bool = False
    ask: Ask | None = None
    refusal: Answer | None = field(default=None, init=False)  # the no that was given
    _waived: set[Finding] | None = field(default=None, init=False)

    def waivers(self, findings: Collection[Finding]) -> frozenset[str]:
        """The ids that are waived. `accept` is tied to the findings of the first call."""
        waived = self.waive(findings, ())
        unseen = {finding.id for finding in findings if finding not in waived}
        return frozenset(finding.id for finding in findings) - unseen

    def waive(self, findings: Collection[Finding], ids: Collection[str]) -> set[Finding]:
        """Waives those of the findings that have these ids, and returns all that are waived."""
        if self._waived is None:
            self._waived, ids = set(), {*ids, *self.accept}
        self._waived |= {each for each in findings if each.waivable and each.id in ids}
        return self._waived

    def stops(self, findings: Collection[Finding]) -> list[Finding]:
        """The stops that nobody has waived."""
        return blocking(findings, self.waivers(findings))

    def has_declined(self, plan: object) -> bool:
        """Whether the operator has said no already. No other approval outweighs that."""
        return isinstance(self.ask, Remembers) and self.ask.has_declined(plan)

    def confirm(
        self,
        question: object,
        findings: Collection[Finding] = (),
        *,
        declined: FindingKind = DECLINED,
        unanswered: FindingKind = APPROVAL_NEEDED,
    ) -> None:
        """Raises `Halt` unless a person has said yes and has waived every stop."""
        if not self.stops(findings) and self.yes:
            return
        answer = self.ask(question) if self.ask else None
        if answer is not None:
            if answer.approved is False:
                self.refusal = answer
                raise Halt(Outcome.STOPPED, declined())
            self.waive(findings, answer.accept)
            self.admin |= answer.admin
        if self.stops(findings):
            raise Halt(Outcome.STOPPED)
        if answer is None or not answer.approved:
            raise Halt(Outcome.WAITING, unanswered())
