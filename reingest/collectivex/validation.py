"""A whole results folder, judged by all the rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from reingest import limits
from reingest.collectivex import rules
from reingest.collectivex.attempts import Attempt
from reingest.collectivex.cases import CASES_FILE, Cases, read_cases
from reingest.collectivex.files import File
from reingest.collectivex.results import Result, read_result
from reingest.collectivex.summary import count_results
from reingest.collectivex.swaps import POINT_FIELDS, Swap
from reingest.findings import Finding
from reingest.findings.collectivex import (
    BAD_SWAP_RUNTIME,
    CASE_NOT_REQUESTED,
    CASES_MISSING,
    FILE_TOO_LARGE,
    REPEATED_SWAP_ROW,
    RESULTS_TOO_LARGE,
    VERSION_MISMATCH,
)


@dataclass(frozen=True)
class ValidResults:
    version: int
    counts: dict[str, Any]
    cases_file: File
    documents: list[File]  # in path order

    @property
    def measures_anything(self) -> bool:
        return bool(self.counts["measured_cases"])


class Validator:
    """Validates results folders. It reads a file once, however many commits hold it."""

    def __init__(self) -> None:
        self._results: dict[tuple[str, str], Result] = {}
        self._last_cases = "", Cases(())

    def validate(self, files: Iterable[File]) -> ValidResults | list[Finding]:
        """Returns the valid results, or else everything that is wrong with them."""
        selected_files = (f for f in files if f.path == CASES_FILE or self.is_result(f))
        by_path = {file.path: file for file in sorted(selected_files, key=lambda file: file.path)}
        oversized = [f.path for f in by_path.values() if f.size > limits.COLLECTIVEX_FILE_BYTES]
        findings = [rules.broken(FILE_TOO_LARGE, path) for path in oversized]
        if sum(file.size for file in by_path.values()) > limits.COLLECTIVEX_TOTAL_BYTES:
            return [*findings, rules.broken(RESULTS_TOO_LARGE, "The results folder")]
        cases_file = by_path.pop(CASES_FILE, None)
        cases = Cases(()) if CASES_FILE in oversized else self._cases(cases_file)
        results = [self._result(file) for file in by_path.values() if file.path not in oversized]
        findings += cases.findings
        findings += [finding for result in results for finding in result.findings]
        findings += [*_unrequested(cases, results), *_repeated_swap_points(results)]
        if findings or cases.version is None or cases_file is None:
            return findings
        counts = count_results(cases.entries, results)
        return ValidResults(cases.version, counts, cases_file, list(by_path.values()))

    def is_result(self, file: File) -> bool:
        """Return whether `file` is validated as a result.

        The app skips every file outside `<sku>/<case_id>.json`, such as `archived-cases.json`.
        A result document among those is still validated, so that it is reported as misplaced
        instead of being dropped from the run.
        """
        if file.has_result_path:
            return True
        if file.path == CASES_FILE or file.is_hidden or file.size > limits.COLLECTIVEX_FILE_BYTES:
            return False
        return self._result(file).measurement is not None

    def _cases(self, file: File | None) -> Cases:
        if file is None:
            return Cases((rules.broken(CASES_MISSING, CASES_FILE),))
        if not file.blob or file.blob != self._last_cases[0]:
            self._last_cases = file.blob, read_cases(file.read())
        return self._last_cases[1]

    def _result(self, file: File) -> Result:
        key = file.path, file.blob
        if not file.blob or key not in self._results:
            self._results[key] = read_result(file.path, file.read())
        return self._results[key]


def _unrequested(cases: Cases, results: list[Result]) -> Iterator[Finding]:
    """Finds the results that are not what cases.json asked for."""
    if cases.version is None:
        return
    runnable = {(c.sku, c.id): c for c in cases.entries if c.disposition == "runnable"}
    for result in results:
        case = runnable.get((result.sku, result.case_id))
        if result.case_id and case is None:
            yield rules.broken(CASE_NOT_REQUESTED, result.path)
        if isinstance(result.measurement, Attempt) and result.measurement.version != cases.version:
            yield rules.broken(VERSION_MISMATCH, result.path, f"version must be {cases.version}")
        if isinstance(result.measurement, Swap) and case and case.kind != "swap":
            yield rules.broken(
                BAD_SWAP_RUNTIME, result.path, "its case's suite must be swap-blocks"
            )


def _repeated_swap_points(results: list[Result]) -> Iterator[Finding]:
    first_seen: dict[tuple[Any, ...], str] = {}
    for result in results:
        if not isinstance(result.measurement, Swap) or not result.sku:
            continue
        repeats = []
        for point in result.measurement.points:
            if earlier := first_seen.get((result.sku, *point)):
                fields = ", ".join(f"{n} {v}" for n, v in zip(POINT_FIELDS, point, strict=True))
                repeats.append(f"{fields}: first in {earlier}")
            first_seen.setdefault((result.sku, *point), result.path)
        yield from rules.report(REPEATED_SWAP_ROW, result.path, repeats)
