"""An attempt: the result of an expert-parallel (EP) or a KV-transfer case."""

from dataclasses import dataclass
from typing import Any

from reingest.collectivex import rules
from reingest.collectivex.cases import kind_of
from reingest.collectivex.values import dig, is_number, is_text_or_absent
from reingest.findings import Finding
from reingest.findings.collectivex import (
    BAD_ATTEMPT,
    BAD_MEASUREMENT,
    BAD_OUTCOME,
)

_SHOWN_VENDORS = ("amd", "nvidia")
_STATUSES = ("success", "unsupported", "failed", "invalid", "diagnostic", "pending")


@dataclass(frozen=True)
class Attempt:
    version: float | None
    status: str | None  # None for a vendor that the dashboard does not show
    measured_points: frozenset[float]


def read_attempt(path: str, content: Any) -> tuple[Attempt, list[Finding]]:
    listed, vendor = dig(content, "measurement.rows"), dig(content, "runtime.vendor")
    demands = {
        "measurement.rows must be an array": isinstance(listed, list),
        "runtime.vendor must be a string": isinstance(vendor, str),
    }
    findings = rules.require(BAD_ATTEMPT, path, demands)
    rows = listed if isinstance(listed, list) else []
    status = None
    if isinstance(vendor, str) and vendor.strip().lower() in _SHOWN_VENDORS:
        stated = dig(content, "outcome.status")
        status = stated if stated in _STATUSES else "failed"
        if status == "success":
            findings += rules.report(BAD_MEASUREMENT, path, _measurement_problems(content, rows))
        else:
            findings += rules.require(BAD_OUTCOME, path, _outcome_demands(content.get("outcome")))
    version = content.get("version")
    points = frozenset(filter(is_number, (dig(row, "tokens_per_rank") for row in rows)))
    return Attempt(version if is_number(version) else None, status, points), findings


def _outcome_demands(outcome: Any) -> dict[str, bool]:
    reasons = dig(outcome, "reasons")
    first_reason = reasons[0] if isinstance(reasons, list) and reasons else None
    return {
        "outcome must be an object": isinstance(outcome, dict),
        "outcome.reasons[0] must be a string": is_text_or_absent(first_reason),
    }


def _measurement_problems(content: Any, rows: list[Any]) -> list[str]:
    case = dig(content, "identity.case_factors.case")
    is_kv = kind_of(case) == "kv"
    demands = {
        "identity.case_factors.case must be an object": isinstance(case, dict),
        "implementation must be an object": is_kv or type(content.get("implementation")) is dict,
    }
    problems = rules.unmet(demands)
    for index, row in enumerate(rows):
        problems += rules.unmet(_row_demands(row, is_kv), f"measurement.rows[{index}] ")
    return problems


def _row_demands(row: Any, is_kv: bool) -> dict[str, bool]:
    if row is None or is_kv:
        return {"must not be null": row is not None}
    provenances = dig(row, "wire_byte_provenance"), dig(row, "byte_provenance")
    return {
        "must have components": dig(row, "components") is not None,
        "must have wire_byte_provenance or byte_provenance": provenances != (None, None),
    }
