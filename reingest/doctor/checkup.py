"""The result of one check, whatever it looks at."""

from collections.abc import Callable
from dataclasses import dataclass

from reingest.errors import Failure
from reingest.findings import Finding, Halt
from reingest.findings.doctor import CHECK_FAILED


@dataclass(frozen=True)
class Checkup:
    name: str
    summary: str = ""
    findings: tuple[Finding, ...] = ()


def check(name: str, look: Callable[[], str | Finding | list[Finding]]) -> Checkup:
    """Runs one check. `look` returns what it saw, or a finding; an error becomes a finding too."""
    try:
        seen = look()
    except Halt as halt:
        return Checkup(name, findings=halt.findings)
    except Failure as failure:
        seen = CHECK_FAILED(str(failure))
    if isinstance(seen, str):
        return Checkup(name, seen)
    return Checkup(name, findings=(seen,) if isinstance(seen, Finding) else tuple(seen))
