"""One result file, judged by the rules that need no other file."""

import re
from dataclasses import dataclass
from typing import Any

from reingest.collectivex import rules
from reingest.collectivex.attempts import Attempt, read_attempt
from reingest.collectivex.swaps import Swap, read_swap
from reingest.collectivex.values import Document, NotJson, dig
from reingest.findings import Finding
from reingest.findings.collectivex import (
    BAD_SOURCE_SHA,
    DIRTY_SOURCE,
    MISNAMED_FILE,
    MISPLACED_FILE,
    UNKNOWN_DOCUMENT,
)


@dataclass(frozen=True)
class Result:
    """What the other rules and the summary need of a file.

    It is small: a backfill keeps thousands.
    """

    path: str
    findings: tuple[Finding, ...]
    measurement: Attempt | Swap | None = None
    sku: str = ""  # this and the case id are set only when the path agrees with them
    case_id: str = ""


@dataclass(frozen=True)
class _Fields:
    sku: str
    case_id: str
    source: str


_ATTEMPT = _Fields("identity.case_factors.sku", "identity.case_id", "provenance")
_SWAP = _Fields("runtime.sku", "case_id", "runtime")


def identity(content: Any) -> tuple[Any, Any]:
    """Returns the sku and case id that a document gives itself."""
    fields = _fields_of(content)
    return (dig(content, fields.sku), dig(content, fields.case_id)) if fields else (None, None)


def read_result(path: str, data: bytes) -> Result:
    placed = path.count("/") == 1
    findings = [] if placed else [rules.broken(MISPLACED_FILE, path)]
    try:
        document = Document.load(path, data)
    except NotJson as error:
        return Result(path, (*findings, error.finding))
    content = document.content
    forbidden = document.private_details() + document.unstorable_values()
    fields = _fields_of(content)
    if fields is None:
        return Result(path, (*findings, rules.broken(UNKNOWN_DOCUMENT, path), *forbidden))
    name = tuple(path.removesuffix(".json").split("/"))
    if placed:
        findings += _naming(path, content, fields, *name)
    measurement, flaws = (read_attempt if fields is _ATTEMPT else read_swap)(path, content)
    findings += _provenance(path, content, fields) + forbidden + flaws
    return Result(path, tuple(findings), measurement, *(name if identity(content) == name else ()))


def _fields_of(content: Any) -> _Fields | None:
    if dig(content, "record_type") == "case-attempt":
        return _ATTEMPT
    return _SWAP if dig(content, "schema") == "collectivex-swap-blocks-v1" else None


def _naming(path: str, content: Any, fields: _Fields, folder: str, stem: str) -> list[Finding]:
    demands = {
        f"{fields.sku} must be {folder}": dig(content, fields.sku) == folder,
        f"{fields.case_id} must be {stem}": dig(content, fields.case_id) == stem,
    }
    return rules.require(MISNAMED_FILE, path, demands)


def _provenance(path: str, content: Any, fields: _Fields) -> list[Finding]:
    sha_field, dirty_field = f"{fields.source}.source_sha", f"{fields.source}.source_dirty"
    sha = dig(content, sha_field)
    is_sha = isinstance(sha, str) and re.fullmatch("[0-9a-f]{40}", sha) is not None
    is_clean = dig(content, dirty_field) is False
    return [
        *rules.require(
            BAD_SOURCE_SHA, path, {f"{sha_field} must be 40 lowercase hex digits": is_sha}
        ),
        *rules.require(DIRTY_SOURCE, path, {f"{dirty_field} must be false": is_clean}),
    ]
