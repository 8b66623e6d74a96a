"""A job's place in upstream's GPU queue. A higher score runs sooner."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from reingest.documents.yaml import load_yaml
from reingest.errors import Unreadable
from reingest.git.history import Commit, entry_at, read_file
from reingest.upstream.matrix.configs import find_layout
from reingest.upstream.matrix.jobs import PlannedJob

_FLAT_TERMS = ("multi-node", "agentic", "additional-node")
_TABLE_TERMS = ("event", "precision", "spec-decoding", "framework-prefix", "model-prefix")
_ZERO = Decimal(0)


@dataclass(frozen=True)
class PriorityPolicy:
    base: Decimal
    weights: Mapping[str, Decimal]
    tables: Mapping[str, Mapping[str, Decimal]]
    checklist_bonus: Decimal
    patchwork_score: Decimal

    @classmethod
    def at(cls, commit: Commit) -> "PriorityPolicy | None":
        """Returns None if the tree scores no job. Newer ones leave that to an outside scheduler."""
        root, folder = find_layout(commit)
        path = f"{folder}/ci-priority.yaml"
        data = read_file(commit, path)
        if data is None or entry_at(commit, f"{root}infx/workflows/scheduler_facts.py"):
            return None
        return cls.parse(data, path)

    @classmethod
    def parse(cls, data: bytes, name: str) -> "PriorityPolicy":
        policy = load_yaml(data, name)
        if not isinstance(policy, dict) or policy.get("version") != 1:
            raise Unreadable(f"{name} is not a priority policy of version 1")
        try:
            terms, labels = policy["adjustments"], policy.get("labels", {})
            return cls(
                base=_number(policy["base-score"]),
                weights={term: _number(terms.get(term, 0)) for term in _FLAT_TERMS},
                tables={term: _numbers(terms.get(term, {})) for term in _TABLE_TERMS},
                checklist_bonus=_number(labels.get("checklist-complete", {}).get("adjustment", 0)),
                patchwork_score=_number(labels.get("patchwork", {}).get("score", 0)),
            )
        except (KeyError, AttributeError, ArithmeticError):
            raise Unreadable(f"{name} needs a base-score and adjustments, in numbers") from None

    def score(self, job: PlannedJob, event: str = "pull_request") -> Decimal:
        """Adds up every term that matches the job.

        Nodes count only where the config states them.
        """
        nodes = job.fields.get("num-nodes")
        return _rounded(
            self.base
            + self.tables["event"].get(event, _ZERO)
            + self.weights["multi-node"] * job.multinode
            + self.weights["agentic"] * job.agentic
            + self.weights["additional-node"] * (nodes - 1 if isinstance(nodes, int) else 0)
            + self._framework_term(job.fields["framework"])
            + sum(
                self.tables[term].get(job.fields[term], _ZERO)
                for term in ("precision", "spec-decoding", "model-prefix")
            )
        )

    def bounds(self, job: PlannedJob) -> tuple[Decimal, Decimal]:
        """Returns the lowest and highest score of a PR's job, whose terms a classifier picks."""
        return _rounded(self.patchwork_score), _rounded(self.score(job) + self.checklist_bonus)

    def _framework_term(self, framework: str) -> Decimal:
        for prefix, weight in self.tables["framework-prefix"].items():
            if f"{framework}-".startswith(f"{prefix}-"):
                return weight
        return _ZERO


def _number(value: Any) -> Decimal:
    number = Decimal(str(value))
    if not abs(number) < 10**9:
        raise ArithmeticError(value)
    return number


def _numbers(table: Mapping[Any, Any]) -> dict[str, Decimal]:
    return {str(name): _number(weight) for name, weight in table.items()}


def _rounded(score: Decimal) -> Decimal:
    return score.quantize(Decimal("0.001"), ROUND_HALF_UP)
