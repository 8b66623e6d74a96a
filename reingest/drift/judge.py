"""The drift rule: do a sweep's numbers still describe the code that its pull request merged?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from reingest.drift.compare import compare, slot
from reingest.drift.evidence import bounded, describe_points, settings_hunk
from reingest.drift.inputs import Inputs
from reingest.drift.shared_code import changed_shared_code
from reingest.drift.surroundings import Surroundings
from reingest.drift.tree import Tree
from reingest.drift.versions import Versions
from reingest.errors import Unreadable
from reingest.findings import Finding
from reingest.findings.drift import (
    DRIFT_CHANGED,
    DRIFT_FROM_MAIN,
    DRIFT_POINTS_ADDED,
    DRIFT_SHARED_CODE,
    DRIFT_UNKNOWN,
)
from reingest.git.history import History
from reingest.upstream.changelog_entry import SCENARIOS
from reingest.upstream.matrix.jobs import Point


@dataclass(frozen=True)
class Drift:
    verdict: Literal["same", "changed", "unknown"]
    findings: list[Finding]
    changed_by_main: list[str]
    """Files that these keys share with others. Only some of them are worth a warning."""


def judge_drift(
    history: History,
    *,
    base: str,
    source: str,
    head: str,
    keys: Sequence[str],
    scenario_types: Collection[str] | None = None,
    main: str | None = None,
) -> Drift:
    """Judge the edits between `source`, which was swept, and `head`, less those made on main.

    For a merged PR, `head` is its commit on main and `base` that commit's first parent. For an
    open one they are its head and main's tip. Keys may be `*` patterns. With `main`, the tip of
    main, the warning about shared code also covers what was changed after the merge.
    """
    base_commit, source_commit, head_commit = map(history.commit, (base, source, head))
    case = _Case(scenario_types or SCENARIOS)
    try:
        versions = Versions(history, base_commit, source_commit, head_commit, keys)
        case.examine(versions, keys)
        spans = [(versions.source, versions.replay.expected)]
        if main and (tip := history.commit(main)).id not in (base_commit.id, head_commit.id):
            spans.append((versions.head, Tree.at(tip)))
        case.shared_code = changed_shared_code(versions.source, case.measured, spans)
    except Unreadable as fault:
        case.unclear.append(str(fault))
    return Drift(
        "changed" if case.changed else "unknown" if case.unclear else "same",
        [*case.stops(), *case.warnings()],
        case.changed_by_main,
    )


@dataclass
class _Case:
    """The evidence, as it is gathered."""

    scenarios: Collection[str]
    changed: list[str] = field(default_factory=list)
    unclear: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    from_main: list[str] = field(default_factory=list)
    changed_by_main: list[str] = field(default_factory=list)
    shared_code: list[str] = field(default_factory=list)
    unexpanded_keys: list[str] = field(default_factory=list)
    measured: list[Inputs] = field(default_factory=list)
    pairs: list[tuple[Inputs, Inputs]] = field(default_factory=list)
    shown: set[str] = field(default_factory=set)

    def examine(self, versions: Versions, patterns: Sequence[str]) -> None:
        for key in self._keys(versions, patterns):
            try:
                self._examine_key(versions, key, named=key in patterns)
            except Unreadable as fault:
                self.unclear.append(str(fault))
        surroundings = Surroundings(versions, self.measured, self.pairs)
        self.unclear += [t for path, t in surroundings.unclear.items() if path not in self.shown]
        self.changed_by_main = surroundings.shared_among(versions.changed_by_main)
        if surroundings.others_edited or surroundings.unclear:
            faulty = (inputs for pair in self.pairs for inputs in pair if inputs.fault)
            self.unclear += [f"{inputs.point.key}: {inputs.fault}" for inputs in faulty]
            self.unclear += [
                f"{key}: it has a scenario whose scripts and recipes are not known"
                for key in self.unexpanded_keys
            ]

    def _keys(self, versions: Versions, patterns: Sequence[str]) -> list[str]:
        keys: set[str] = set()
        for pattern in patterns:
            if not (matches := versions.matching(pattern)):
                self.unclear.append(f"{pattern} names no config, at the source or at the head")
            keys.update(matches)
        return sorted(keys)

    def _examine_key(self, versions: Versions, key: str, *, named: bool) -> None:
        points = versions.of_key(key, self.scenarios)
        if any(points.unexpanded):
            self.unexpanded_keys.append(key)
            if edit := settings_hunk(*points.unexpanded):
                self.unclear.append(f"config of {key}\n{edit}")
        if not points.measured:
            # A pattern may take in a key that main has added since; nobody expects rows for that.
            if points.merged and (named or not points.expected):
                self.changed.append(f"{key} had no points at the source, so none was measured")
            return
        mains = compare(points.measured, points.expected, ())
        self.from_main += [*mains.changed, *mains.unclear, *_listed("added: ", mains.added)]
        own = compare(points.expected, points.merged, versions.replay.contested)
        (self.unclear if points.contested else self.changed).extend(own.changed)
        self.unclear += own.unclear
        # These would pass as added, yet the source has rows for them, perhaps of other settings.
        withdrawn = set(map(slot, mains.withdrawn))
        restored = [point for point in own.added if slot(point) in withdrawn]
        self.unclear += _listed("withdrawn by main, then brought back: ", restored)
        self.added += _listed("", [point for point in own.added if slot(point) not in withdrawn])
        self.measured += points.measured
        self.pairs += own.pairs
        self.shown |= own.shown

    def stops(self) -> list[Finding]:
        if self.changed:
            return [
                DRIFT_CHANGED(
                    "The pull request changed what was measured after the source run.",
                    bounded([*self.changed, *(f"unclear: {text}" for text in self.unclear)]),
                )
            ]
        if self.unclear:
            return [
                DRIFT_UNKNOWN(
                    "It is not known whether the source run still describes the merged code.",
                    bounded(self.unclear),
                )
            ]
        return []

    def warnings(self) -> list[Finding]:
        warnings = [
            DRIFT_FROM_MAIN(
                "Main changed these configs, or their scripts or recipes, after the source run.",
                bounded(self.from_main),
            ),
            DRIFT_POINTS_ADDED(
                "The pull request added points after the source run, which has no data for them.",
                bounded(self.added),
            ),
            DRIFT_SHARED_CODE(
                "Main changed the benchmark client or a shared script after the source run.",
                bounded(self.shared_code),
            ),
        ]
        return [warning for warning in warnings if warning.evidence]


def _listed(label: str, points: list[Point]) -> list[str]:
    return [label + describe_points(points)] if points else []
