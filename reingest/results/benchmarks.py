"""Benchmark rows: which of them the app would store, and which copy of each."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

from reingest.findings import results as fault
from reingest.results.artifacts import Artifacts, Kind, kind_of, named
from reingest.results.faults import Faults
from reingest.results.identity import Identity, Malformed, Raw, flag, of_row

_RECORDS = "request_records"
_AGENTIC_THROUGHPUT = ("request_metrics", "throughput", "per_gpu", "total_tput_tps")
_NEEDED = (("hw", "hw"), ("infmax_model_prefix", "model"), ("conc", "users"))
_NEEDED_AT_FIXED_LENGTH = (*_NEEDED, ("isl", "isl"), ("osl", "osl"))
_canonical = json.JSONEncoder(sort_keys=True).encode


@dataclass(frozen=True)
class Row:
    """Rows are equal when they are copies of one point."""

    identity: Identity
    disagg: bool
    fingerprint: str
    """An opaque tag that tells recipes apart. Older rows have none."""
    variant: str
    """What else upstream tells points apart by, and planned points are not joined on."""
    image: str = field(compare=False)
    failed: bool = field(compare=False)
    """Whether the app skips the row: its benchmark failed, or it lacks required power data."""
    raw: Raw = field(compare=False, repr=False)
    """The row as written, with its metrics but without its records of requests."""

    @classmethod
    def parse(cls, raw: Raw) -> "Row":
        identity = of_row(raw)
        backend = raw.get("kv_offload_backend") if identity.offload != "none" else None
        dwdp = raw.get("prefill_dwdp_size") or 1
        return cls(
            identity,
            disagg=flag(raw.get("disagg")),
            fingerprint=str(raw.get("recipe_fingerprint") or "").strip(),
            variant=_canonical([backend, dwdp]) if backend or dwdp != 1 else "",
            image=image_name(raw.get("image")),
            failed=_has_failed(raw) or _lacks_required_power(raw),
            raw={k: v for k, v in raw.items() if k != _RECORDS} if _RECORDS in raw else raw,
        )

    @property
    def throughput(self) -> float | None:
        """Tokens per second and GPU."""
        path = ("tput_per_gpu",) if "tput_per_gpu" in self.raw else _AGENTIC_THROUGHPUT
        try:
            value = float(_at(self.raw, *path))
        except (TypeError, ValueError, OverflowError):
            return None
        return value if 0 < value < math.inf else None

    @property
    def attempt(self) -> int | None:
        attempt = self.raw.get("run_attempt")
        return attempt if type(attempt) is int else None


@dataclass(frozen=True)
class Benchmarks:
    rows: tuple[Row, ...]
    fixed: int
    agentic: int
    ambiguous_rows: frozenset[Row]  # whose copies disagree, so that the app may store either
    untraced_rows: frozenset[Row]  # whose job uploaded no traces


class _Copy(NamedTuple):
    row: Row
    artifact: str
    place: str
    aggregated: bool


def _has_failed(raw: Raw) -> bool:
    is_empty = raw.get("num_requests_successful") == 0
    return is_empty or _at(raw, "benchmark_outcome", "status") == "failed"


def _lacks_required_power(raw: Raw) -> bool:
    power_valid = raw.get("power_valid")
    is_valid = power_valid in (1, "1") and power_valid is not True  # the app rejects a boolean
    return raw.get("require_power") is True and not is_valid


def image_name(written: Any) -> str:
    """Container runtimes write the slash after the registry as `#`."""
    return str(written or "").replace("#", "/")


def every_row(artifacts: Artifacts) -> list[Row]:
    """List the rows that can be read, failed and repeated ones too."""
    return [copy.row for copy in _read_copies(artifacts, Faults())]


def read_benchmarks(artifacts: Artifacts, uploads: Sequence[str], faults: Faults) -> Benchmarks:
    copies = sorted(_read_copies(artifacts, faults), key=attrgetter("aggregated"))
    order = {name: position for position, name in enumerate(uploads)}
    by_point: dict[Row, list[_Copy]] = defaultdict(list)
    for copy in copies:
        # Unlike a failed benchmark, a withheld copy supersedes the earlier copies of its point.
        if not _has_failed(copy.row.raw):
            by_point[copy.row].append(copy)
    latest = {point: _latest(group, order, faults) for point, group in by_point.items()}
    replaced = _replaced_jobs(by_point, latest, faults)
    _check_shared_identities(latest, faults)
    untraced_jobs = _check_traces(artifacts, replaced, faults)

    from_jobs = {copy.row for copy in copies if not copy.aggregated}
    aggregated = {copy.row for copy in copies if copy.aggregated}
    has_aggregate = bool(named(artifacts, Kind.AGGREGATE))
    if has_aggregate and fault.ARTIFACT_UNREADABLE not in faults:
        fixed_jobs = named({*artifacts, *uploads}, Kind.FIXED_JOB)
        read_every_job = bool(fixed_jobs) and all(name in artifacts for name in fixed_jobs)
        _check_aggregate(aggregated, from_jobs, faults, read_every_job=read_every_job)
    elif not has_aggregate and any(not row.identity.agentic for row in from_jobs):
        faults.add(fault.AGGREGATE_MISMATCH, "there are fixed-length results but no results_bmk")
    fixed = aggregated if has_aggregate else from_jobs
    agentic = from_jobs if named(artifacts, Kind.AGENTIC_JOB) else aggregated
    return Benchmarks(
        rows=tuple(row for row in map(_get_stored_row, latest.values()) if not row.failed),
        fixed=sum(not row.identity.agentic for row in fixed),
        agentic=sum(row.identity.agentic for row in agentic),
        ambiguous_rows=frozenset(
            row for row, kept in latest.items() if any(c.row.raw != kept[0].row.raw for c in kept)
        ),
        untraced_rows=frozenset(copy.row for copy in copies if copy.artifact in untraced_jobs),
    )


def _get_stored_row(copies: Sequence[_Copy]) -> Row:
    """The app prefers a job's own copy to the aggregate's, and of those the last valid one."""
    preferred_copies = [copy for copy in copies if not copy.aggregated] or copies
    return min((copy.row for copy in reversed(preferred_copies)), key=attrgetter("failed"))


def _read_copies(artifacts: Artifacts, faults: Faults) -> Iterator[_Copy]:
    # Nearly every row comes twice, and finding the first copy is quicker than parsing the second.
    parsed: dict[object, Row] = {}
    jobs = named(artifacts, Kind.FIXED_JOB, Kind.AGENTIC_JOB)
    for name in named(artifacts, Kind.AGGREGATE) + jobs:
        kind = kind_of(name)
        aggregated, agentic = kind is Kind.AGGREGATE, kind is Kind.AGENTIC_JOB
        for place, raw in faults.objects(name, artifacts[name], allow_nan=False):
            row = parsed.get(hint := _hint(raw))
            if row is None or row.raw != raw:
                if (row := _parse(raw, place, faults)) is None:
                    continue
                parsed[hint] = row
            if agentic and not row.identity.agentic:
                faults.add(fault.ROW_MALFORMED, f"{place}: an agentic job's row is not agentic")
            yield _Copy(row, name, place, aggregated)


def _hint(raw: Raw) -> object:
    """Make a key that equal rows share, and few others."""
    throughput = raw.get("tput_per_gpu")
    return str(raw.get("recipe_fingerprint")), throughput if type(throughput) is float else None


def _parse(raw: Raw, place: str, faults: Faults) -> Row | None:
    if lacking := _lacking(raw):
        faults.add(fault.ROW_SKIPPED, f"{place} has no {lacking}")
        return None
    try:
        row = Row.parse(raw)
    except Malformed as error:
        faults.add(fault.ROW_MALFORMED, f"{place}: {error}")
        return None
    if _has_failed(raw):
        faults.add(fault.ROW_FAILED, str(row.identity))
    elif row.failed:
        faults.add(fault.ROW_FAILED, f"{row.identity}: require_power is set, power_valid is not 1")
    elif row.throughput is None or row.identity.conc < 1:
        faults.add(fault.ROW_MALFORMED, f"{row.identity}: no throughput was measured")
    return row


def _lacking(raw: Raw) -> str | None:
    """A field without which the app drops the row."""
    agentic = str(raw.get("scenario_type")).startswith("agentic")
    for name, other_name in _NEEDED if agentic else _NEEDED_AT_FIXED_LENGTH:
        if not (raw.get(name) or raw.get(other_name)):
            return name
    return None


def _latest(copies: list[_Copy], order: Mapping[str, int], faults: Faults) -> list[_Copy]:
    """Keep the copies of a point that the app would: by `run_attempt`, else by the later upload."""
    if [copy.aggregated for copy in copies] == [False, True] and copies[0].row is copies[1].row:
        return copies  # one job's row and the aggregate's equal copy, as for nearly every point
    identity = copies[0].row.identity
    in_aggregate = sum(copy.aggregated for copy in copies)
    attempts = [copy.row.attempt for copy in copies if copy.row.attempt is not None]
    if len(attempts) == len(copies):
        last = max(attempts)
        copies = [copy for copy in copies if copy.row.attempt == last]
    repeated = in_aggregate > 1 or sum(not copy.aggregated for copy in copies) > 1
    if order:
        kept = _of_last_upload(copies, order)
        repeated, copies = repeated or len(kept) < len(copies), kept
    first = copies[0]
    if other := next((copy for copy in copies if copy.row.raw != first.row.raw), None):
        faults.add(fault.COPIES_DISAGREE, f"{identity}: {_difference(first, other)}")
    elif repeated:
        faults.add(fault.POINT_REPEATED, f"{identity}: the app keeps one copy, the latest")
    return copies


def _of_last_upload(copies: list[_Copy], order: Mapping[str, int]) -> list[_Copy]:
    """Keep the copies in the last job's upload, and the aggregate's copies that they must equal."""
    jobs = {copy.artifact for copy in copies if not copy.aggregated}
    if not jobs:
        return copies
    last = max(jobs, key=order.__getitem__)
    kept = [copy for copy in copies if copy.artifact == last]
    # An aggregate holds every try of a point up to its own upload.
    since = [copy for copy in copies if copy.aggregated and order[copy.artifact] > order[last]]
    return kept + ([copy for copy in since if copy.row.raw == kept[0].row.raw] or since)


def _difference(one: _Copy, other: _Copy) -> str:
    ours, theirs = one.row.raw, other.row.raw
    names = [n for n in {**ours, **theirs} if ours.get(n, ...) != theirs.get(n, ...)]
    more = f" and {len(names) - 3} more" if names[3:] else ""
    return f"{one.place} and {other.place} differ in {', '.join(names[:3])}{more}"


def _replaced_jobs(
    by_point: Mapping[Row, list[_Copy]], latest: Mapping[Row, list[_Copy]], faults: Faults
) -> set[str]:
    """The jobs' artifacts whose every point was measured again in a later attempt."""
    keeping: set[str] = set()
    losing: set[str] = set()
    for copies, kept in zip(by_point.values(), latest.values(), strict=True):
        winners = {copy.artifact for copy in kept}
        keeping |= winners
        if len(kept) < len(copies):
            losing |= {copy.artifact for copy in copies if not copy.aggregated} - winners
    for artifact in keeping & losing:
        faults.add(fault.JOB_PARTLY_RETRIED, artifact)
    return losing - keeping


def _check_shared_identities(rows: Iterable[Row], faults: Faults) -> None:
    recipes = Counter((row.identity, row.disagg, row.variant) for row in rows)
    for (identity, _, _), number in recipes.items():
        if number > 1:
            faults.add(fault.POINT_REPEATED, f"{identity}: {number} recipes, and the app keeps all")


def _check_aggregate(
    aggregated: set[Row], from_jobs: set[Row], faults: Faults, *, read_every_job: bool
) -> None:
    for row in from_jobs - aggregated:
        faults.add(fault.AGGREGATE_MISMATCH, f"{row.identity} is not in results_bmk")
    # A set without the fixed-length jobs' own artifacts is whole: nothing requires them.
    for row in aggregated - from_jobs:
        if row.identity.agentic or read_every_job:
            faults.add(fault.AGGREGATE_MISMATCH, f"{row.identity} is only in results_bmk")


def _check_traces(artifacts: Artifacts, replaced: set[str], faults: Faults) -> set[str]:
    """Return the names of the agentic jobs' uploads that have no traces beside them."""
    untraced_jobs = set()
    for name in named(artifacts, Kind.AGENTIC_JOB):
        if artifacts[name] and name not in replaced and name.removeprefix("bmk_") not in artifacts:
            faults.add(fault.TRACES_MISSING, name)
            untraced_jobs.add(name)
    for name in named(artifacts, Kind.TRACES):
        if not artifacts.get(f"bmk_{name}"):
            faults.add(fault.TRACES_ORPHANED, name)
    return untraced_jobs


def _at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value
