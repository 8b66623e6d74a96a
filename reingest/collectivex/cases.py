"""cases.json: the cases that were requested."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from reingest.collectivex import rules
from reingest.collectivex.values import Document, NotJson, dig, is_integer, is_text_or_absent
from reingest.findings import Finding
from reingest.findings.collectivex import (
    BAD_CASE_ENTRY,
    CASES_MALFORMED,
    UNSTORABLE_VALUE,
)

CASES_FILE = "cases.json"
_LARGEST_VERSION = 2**31 - 1  # its column is an integer
# What JavaScript reads as a number.
_DECIMAL = re.compile(r"\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?", re.I)
_PREFIXED = re.compile(r"0(x[0-9a-f]+|o[0-7]+|b[01]+)", re.I)

Kind = Literal["ep", "kv", "swap"]


@dataclass(frozen=True)
class Case:
    sku: str
    id: str
    kind: Kind
    disposition: Any
    points: tuple[Any, ...]  # tokens per rank; only EP cases have any


@dataclass(frozen=True)
class Cases:
    findings: tuple[Finding, ...]
    version: int | None = None  # None when the file is too broken to judge results by
    entries: tuple[Case, ...] = ()


def kind_of(case: Any) -> Kind:
    suite = dig(case, "suite")
    return "swap" if suite == "swap-blocks" else "kv" if suite == "kv-transfer" else "ep"


def read_cases(data: bytes) -> Cases:
    try:
        document = Document.load(CASES_FILE, data)
    except NotJson as error:
        return Cases((error.finding,))
    version, entries = dig(document.content, "version"), dig(document.content, "requested_cases")
    demands = {
        "version must be an integer above 0": is_integer(version, at_least=1),
        "requested_cases must be an array": isinstance(entries, list),
    }
    if malformed := rules.require(CASES_MALFORMED, CASES_FILE, demands):
        return Cases(tuple(malformed))
    problems = [
        problem
        for index, entry in enumerate(entries)
        for problem in rules.unmet(_entry_demands(entry), f"requested_cases[{index}]")
    ]
    fits = {"version must be below 2^31": version <= _LARGEST_VERSION}
    findings = (
        *rules.report(BAD_CASE_ENTRY, CASES_FILE, problems),
        *rules.require(UNSTORABLE_VALUE, CASES_FILE, fits),
        *document.unstorable_values(),
    )
    return Cases(findings, int(version), tuple(map(_case, entries)))


def _entry_demands(entry: Any) -> dict[str, bool]:
    case = dig(entry, "case")
    if not isinstance(case, dict):
        return {".case must be an object": False}
    kind = kind_of(case)
    needs_ladder = kind == "ep" and case.get("case_id")
    shows_reason = kind != "swap" and entry.get("disposition") == "unsupported"
    return {
        ".case.ladder must be a string": not needs_ladder or isinstance(case.get("ladder"), str),
        ".reason must be a string": not shows_reason or is_text_or_absent(entry.get("reason")),
    }


def _case(entry: Any) -> Case:
    case = dig(entry, "case")
    kind = kind_of(case)
    return Case(
        sku=str(dig(entry, "sku")),
        id=str(dig(case, "case_id") or ""),
        kind=kind,
        disposition=dig(entry, "disposition"),
        points=_ladder(case) if kind == "ep" else (),
    )


def _ladder(case: Any) -> tuple[Any, ...]:
    numbers = map(_number, str(dig(case, "ladder")).split())
    return tuple(number for number in numbers if is_integer(number, 1)) or (dig(case, "ep"),)


def _number(token: str) -> float | None:
    if _DECIMAL.fullmatch(token):
        return float(token)
    return int(token, 0) if _PREFIXED.fullmatch(token) else None
