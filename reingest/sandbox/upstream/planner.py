"""Upstream's planner: from the lines added to the changelog to the GPU jobs they ask for.

It shares nothing with reingest's own reading of either, so that it can disagree with it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import pygit2
import yaml
from pygit2.enums import DiffOption

from reingest.sandbox.github.actions import StepFailed
from reingest.sandbox.github.store import Store
from reingest.sandbox.upstream.mixes import CHANGELOG, NESTED_ROOT, Mix
from reingest.sandbox.wire import Json

FIXED, AGENTIC, VIDEO = "fixed-seq-len", "agentic-coding", "video-generation"
REQUIRED = ("config-keys", "description", "pr-link")
FLAGS = ("evals-only", "all-evals", "append-only")
OPTIONAL = (*FLAGS, "scenario-type", "eval-min-prefill-ep")
CONFIG_FOLDERS = (f"{NESTED_ROOT}configs", "configs", ".github/configs")
NOT_OF_A_POINT = (
    "scenarios",
    "seq-len-configs",
    "search-space",
    "conc-list",
    "conc-start",
    "conc-end",
)


@dataclass(frozen=True)
class Plan:
    entries: list[Json]
    # A point holds the fields of its config, scenario and item, with `scenario` and `conc`.
    points: list[Json]
    evals: list[Json]
    videos: list[Json] = field(default_factory=list)  # each deployment, shaped like a point

    @property
    def is_agentic(self) -> bool:
        return any(point["scenario"] == AGENTIC for point in self.points)

    def metadata(self, base: str, head: str) -> Json:
        entries = [dict.fromkeys(FLAGS, False) | entry for entry in self.entries]
        return {"base_ref": base, "head_ref": head, "entries": entries}


def changelog_at(store: Store, sha: str) -> bytes:
    return store.read(sha, NESTED_ROOT + CHANGELOG) or store.read(sha, CHANGELOG) or b""


def configs_at(store: Store, sha: str) -> dict[str, Json]:
    paths = (f"{folder}/{v}-master.yaml" for folder in CONFIG_FOLDERS for v in ("amd", "nvidia"))
    masters = filter(None, (store.read(sha, path) for path in paths))
    return {key: config for master in masters for key, config in _parse_master(master).items()}


def added_entries(store: Store, mix: Mix, base: str, head: str) -> list[Json]:
    entries = appended(store, base, head)
    if not entries:
        raise StepFailed("No additions found in the changelog")
    for entry in entries:
        _validate(entry, mix)
    return entries


def appended(store: Store, base: str, head: str) -> list[Json]:
    added = _added_lines(changelog_at(store, base), changelog_at(store, head))
    entries = _parse(added) if added.strip() else []
    if not isinstance(entries, list):
        raise StepFailed("ValidationError: the added lines are not a list of entries")
    return entries


def plan(entries: list[Json], configs: dict[str, Json], earlier: dict[str, Json]) -> Plan:
    """`earlier` holds the base's configs, which only `append-only` entries look at."""
    points: dict[tuple[str, str], list[Json]] = {}
    evals: dict[str, Json] = {}
    for entry in (entry for entry in entries if not entry.get("retired")):
        scenarios = entry.get("scenario-type") or (FIXED, AGENTIC)
        for key in _keys(entry, configs):
            offered = configs[key].get("scenarios", {})
            if key in entry["config-keys"] and VIDEO in offered and not {*scenarios} & {*offered}:
                raise StepFailed(f"The video config {key} plans no job under this scenario-type")
            for scenario in scenarios:
                found = _entry_points(entry, scenario, configs[key], earlier.get(key))
                if not (entry.get("evals-only") or entry.get("all-evals")):
                    points.setdefault((key, scenario), found)
                if evaluated := _eval_point(entry, found):
                    evals.setdefault(key, evaluated)
    found = [point for group in points.values() for point in group]
    planned = [point for point in found if point["scenario"] != VIDEO]
    if not planned and any(entry.get("append-only") for entry in entries):
        raise StepFailed("The append-only entry did not add any generated points")
    videos = [point for point in found if point["scenario"] == VIDEO]
    return Plan(entries, planned, list(evals.values()), videos)


def plan_between(store: Store, entries: list[Json], base: str, checkout: str) -> Plan:
    appending = any(entry.get("append-only") for entry in entries)
    if appending and not all(entry.get("append-only") for entry in entries):
        raise StepFailed("Append-only entries share no sweep with others")
    return plan(entries, configs_at(store, checkout), configs_at(store, base) if appending else {})


def points_of(config: Json, scenario: str) -> Iterator[Json]:
    scenarios = config.get("scenarios") or {FIXED: config.get("seq-len-configs")}  # the old form
    for block in scenarios.get(scenario) or ():
        for item in block["search-space"]:
            fields = {k: v for k, v in (config | block | item).items() if k not in NOT_OF_A_POINT}
            for conc in item.get("conc-list") or _doubling(item["conc-start"], item["conc-end"]):
                yield fields | {"scenario": scenario, "conc": conc}


def _doubling(start: int, end: int) -> list[int]:
    return [start, *_doubling(start * 2, end)] if start < end else [end]


def _entry_points(entry: Json, scenario: str, config: Json, earlier: Json | None) -> list[Json]:
    known = list(points_of(earlier, scenario)) if earlier and entry.get("append-only") else []
    return [point for point in points_of(config, scenario) if point not in known]


def _eval_point(entry: Json, points: list[Json]) -> Json | None:
    """One eval a key: at the highest concurrency of 8k1k, or of anything if evals are the aim."""
    if entry.get("append-only") or entry.get("no-evals"):
        return None
    asked = entry.get("evals-only") or entry.get("all-evals")
    candidates = [point for point in points if asked or point.get("isl") == 8192]
    return max(candidates, key=lambda point: point["conc"], default=None)


def _keys(entry: Json, configs: dict[str, Json]) -> Iterator[str]:
    for name in map(str, entry["config-keys"]):
        pattern = re.compile(".*".join(map(re.escape, name.split("*"))))
        matches = [key for key in configs if pattern.fullmatch(key)]
        if not matches and "*" in name:
            raise StepFailed(f"No config keys matched the pattern '{name}'")
        if not matches:
            raise StepFailed(f"Config key '{name}' not found in master configs")
        yield from matches


def _added_lines(old: bytes, new: bytes) -> bytes:
    if old.endswith(b"\n") and new.startswith(old):
        return new[len(old) :]
    patch = pygit2.Patch.create_from(old, new, flag=DiffOption.INDENT_HEURISTIC)  # as git does
    lines = [line for hunk in patch.hunks for line in hunk.lines]
    if any(line.origin == "-" and line.raw_content.strip() for line in lines):
        raise StepFailed("Deletions are not allowed in the changelog")
    return b"".join(line.raw_content for line in lines if line.origin == "+")


def _validate(entry: Any, mix: Mix) -> None:
    known = {*REQUIRED, *OPTIONAL}
    known |= {"no-evals"} if mix.validates_pins else set()
    known |= {"retired"} if mix.reports_ingests else set()
    if not isinstance(entry, dict) or not set(REQUIRED) <= entry.keys() <= known:
        raise StepFailed("ValidationError: an entry has missing or unknown fields")
    lists = (entry["config-keys"], entry["description"])
    if not all(isinstance(v, list) and v and all(isinstance(s, str) for s in v) for v in lists):
        raise StepFailed("ValidationError: config-keys and description must be lists of strings")


def _parse(text: bytes) -> Any:
    try:
        return yaml.load(text, yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise StepFailed(f"yaml.YAMLError: {' '.join(str(error).split())}") from None


@lru_cache(maxsize=64)
def _parse_master(text: bytes) -> dict[str, Json]:
    return _parse(text) or {}
