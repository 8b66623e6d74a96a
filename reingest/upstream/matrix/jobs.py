"""From config keys and changelog entries to throughput jobs and their points."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from reingest import limits
from reingest.errors import Unreadable
from reingest.upstream.changelog_entry import AGENTIC, FIXED, SCENARIOS, VIDEO, ChangelogEntry
from reingest.upstream.matrix.configs import Config, MasterConfigs

Fields = Mapping[str, Any]


_BUCKETS = {(1024, 1024): "1k1k", (8192, 1024): "8k1k"}
_ROLES = ("prefill", "decode", "worker")
_PARALLELISM = {"ep": 1, "dp-attn": False, "pp": 1, "dcp-size": 1, "pcp-size": 1}
_DEFAULTS = {"multinode": False, "disagg": False, "spec-decoding": "none"}
_STRUCTURE = {"scenarios", "seq-len-configs", "search-space", "conc-list", "conc-start", "conc-end"}
_REQUIRED_TEXT = ("image", "model-prefix", "precision", "framework", "runner", "spec-decoding")
_REQUIRED_NUMBERS = {FIXED: ("isl", "osl"), AGENTIC: (), VIDEO: ("gpus",)}


@dataclass(frozen=True)
class _Setup:
    key: str
    scenario: str
    fields: Fields = field(hash=False)
    """Every field of the config, its scenario block and its item, known or not, with defaults
    filled in. How the concurrencies were spelled is left out."""

    @property
    def agentic(self) -> bool:
        return self.scenario == AGENTIC

    @property
    def multinode(self) -> bool:
        return self.prefill is not None

    @property
    def prefill(self) -> Fields | None:
        """The prefill workers, or the only workers of an aggregated multi-node job."""
        workers: Fields | None = self.fields.get("prefill") or self.fields.get("worker")
        return workers

    @property
    def decode(self) -> Fields | None:
        return self.fields.get("decode")

    @property
    def bucket(self) -> str:
        if self.scenario != FIXED:
            return "agentic" if self.agentic else "video"
        isl, osl = self.fields["isl"], self.fields["osl"]
        return _BUCKETS.get((isl, osl), f"{isl}_{osl}")


@dataclass(frozen=True)
class Point(_Setup):
    """One concurrency of a job, which gives one result row."""

    conc: int


@dataclass(frozen=True)
class PlannedJob(_Setup):
    """One GPU job."""

    concs: tuple[int, ...]

    @property
    def points(self) -> tuple[Point, ...]:
        return tuple(Point(self.key, self.scenario, self.fields, conc) for conc in self.concs)


def points_of(jobs: Iterable[PlannedJob]) -> list[Point]:
    return [point for job in jobs for point in job.points]


def expand(
    configs: MasterConfigs, key: str, scenarios: Collection[str] = SCENARIOS
) -> list[PlannedJob]:
    """Returns a key's throughput jobs in upstream's order. Equal jobs are not merged."""
    return _expand_scenarios(configs, key, [name for name in SCENARIOS if name in scenarios])


def expand_videos(configs: MasterConfigs, key: str) -> list[PlannedJob]:
    """Returns a key's video jobs, one per deployment. Their points are on no curve."""
    return _expand_scenarios(configs, key, [VIDEO])


def _expand_scenarios(configs: MasterConfigs, key: str, scenarios: list[str]) -> list[PlannedJob]:
    config = configs[key]
    try:
        return [job for scenario in scenarios for job in _scenario_jobs(key, config, scenario)]
    except Unreadable as error:
        raise Unreadable(f"config {key} in {configs.folder} cannot be expanded: {error}") from None


def planned_jobs(
    configs: MasterConfigs, entries: Iterable[ChangelogEntry], base: MasterConfigs | None = None
) -> list[PlannedJob]:
    """Returns the throughput jobs of a sweep. An `append-only` entry plans what `base` lacks."""
    jobs: list[PlannedJob] = []
    planned: set[tuple[str, str]] = set()
    for entry in entries:
        if not entry.plans_benchmarks:
            continue
        for key, scenarios in _still_needed(configs, entry, planned):
            planned.update((key, scenario) for scenario in scenarios)
            expanded = expand(configs, key, scenarios)
            if entry.is_append_only and base is not None and key in base:
                expanded = _without(expanded, points_of(expand(base, key)))
            jobs += expanded
    return jobs


def _still_needed(
    configs: MasterConfigs, entry: ChangelogEntry, planned: Collection[tuple[str, str]]
) -> list[tuple[str, tuple[str, ...]]]:
    """Lists the entry's keys, each with the scenarios that no earlier entry has planned.

    Keys that need the same scenarios come together, which decides ties for the canary.
    """
    groups: dict[tuple[str, ...], list[str]] = {}
    for key in configs.resolve(*entry.keys):
        needed = tuple(s for s in SCENARIOS if s in entry.scenarios and (key, s) not in planned)
        groups.setdefault(needed, []).append(key)
    return [(key, needed) for needed, keys in groups.items() for key in keys]


def _without(jobs: Iterable[PlannedJob], old: Collection[Point]) -> list[PlannedJob]:
    trimmed = (
        replace(job, concs=tuple(point.conc for point in job.points if point not in old))
        for job in jobs
    )
    return [job for job in trimmed if job.concs]


def _scenario_jobs(key: str, config: Config, scenario: str) -> Iterator[PlannedJob]:
    points = 0
    for block in _blocks(config, scenario):
        for item in _mappings(block.get("search-space"), "search-space"):
            job = PlannedJob(
                key, scenario, _fields(scenario, config, block, item), _concurrencies(item)
            )
            _check(job)
            points += len(job.concs)
            if points > limits.POINTS_PER_KEY:
                raise Unreadable(f"it has more than the limit of {limits.POINTS_PER_KEY:,} points")
            if scenario == VIDEO or (job.multinode and not job.agentic):
                yield job
            else:
                yield from (PlannedJob(key, scenario, job.fields, (conc,)) for conc in job.concs)


def _blocks(config: Config, scenario: str) -> list[Fields]:
    # Before there were scenarios, the fixed-length blocks stood in `seq-len-configs`.
    older = {FIXED: config["seq-len-configs"]} if "seq-len-configs" in config else None
    scenarios = config.get("scenarios", older)
    if not isinstance(scenarios, dict):
        raise Unreadable("scenarios is not a mapping")
    return _mappings(scenarios.get(scenario) or [], scenario)


def _mappings(value: Any, name: str) -> list[Fields]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise Unreadable(f"{name} is not a list of mappings")
    return value


def _fields(scenario: str, *levels: Fields) -> Fields:
    fields: dict[str, Any] = {}
    for depth, level in enumerate(levels):
        for name, value in level.items():
            if name in _STRUCTURE or value is None:
                continue
            if fields.get(name, value) != value:
                fields[f"{name} (overridden at level {depth})"] = fields[name]
            fields[name] = value
    roles = [role for role in _ROLES if role in fields]
    for role in roles:
        if not isinstance(fields[role], dict):
            raise Unreadable(f"{role} is not a mapping")
        fields[role] = {"num-worker": 1, **_PARALLELISM, **fields[role]}
    if isinstance(tiers := fields.get("kv-offloading"), list):
        # Upstream joins the tiers, so `[nvme, dram]` is `dram-nvme` in every row and recipe.
        fields["kv-offloading"] = "-".join(sorted(map(str, tiers))) or "none"
    offload = {"kv-offloading": "none"} if scenario == AGENTIC else {}
    return {**_DEFAULTS, **({} if roles else _PARALLELISM), **offload, **fields}


def _concurrencies(item: Fields) -> tuple[int, ...]:
    if listed := item.get("conc-list"):
        if not isinstance(listed, list) or not all(map(_is_positive, listed)):
            raise Unreadable("conc-list is not a list of positive whole numbers")
        return tuple(listed)
    start, end = item.get("conc-start", 0), item.get("conc-end", 0)
    if not (_is_positive(start) and _is_positive(end) and start <= end):
        raise Unreadable("an item needs conc-list, or a conc-start no greater than its conc-end")
    doubled = (start << step for step in range(end.bit_length()))
    return (*(conc for conc in doubled if conc < end), end)


def _check(job: PlannedJob) -> None:
    for name in _REQUIRED_TEXT:
        if not isinstance(job.fields.get(name), str):
            raise Unreadable(f"{name} is missing, or is not text")
    for name in _REQUIRED_NUMBERS[job.scenario]:
        if not _is_positive(job.fields.get(name)):
            raise Unreadable(f"{name} is not a positive whole number")
    if job.scenario != VIDEO and "tp" not in (job.prefill or job.fields):
        raise Unreadable("an item has no tp")


def _is_positive(value: Any) -> bool:
    return type(value) is int and 0 < value < 2**31
