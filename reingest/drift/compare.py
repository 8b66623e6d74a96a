"""How the points of a key, with their scripts and recipes, differ between two trees."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from reingest.drift.evidence import describe_points, hunk, settings_hunk
from reingest.drift.inputs import Input, Inputs
from reingest.drift.meaning import Lines
from reingest.upstream.matrix.jobs import Point

_NOTHING = Input("", ())


@dataclass
class Comparison:
    changed: list[str] = field(default_factory=list)
    unclear: list[str] = field(default_factory=list)
    withdrawn: list[Point] = field(default_factory=list)
    added: list[Point] = field(default_factory=list)
    pairs: list[tuple[Inputs, Inputs]] = field(default_factory=list)
    shown: set[str] = field(default_factory=set)
    """The paths that `changed` and `unclear` have a hunk of."""


def compare(before: list[Inputs], after: list[Inputs], contested: Collection[str]) -> Comparison:
    """A difference in a `contested` file may be main's doing, so it is only unclear."""
    comparison = Comparison()
    comparison.pairs, comparison.withdrawn, comparison.added = _pair(before, after)
    edited: dict[str, list[Point]] = {}
    for old, new in comparison.pairs:
        if old.fields != new.fields:
            edited.setdefault(settings_hunk(old.fields, new.fields), []).append(old.point)
    for lines, points in edited.items():
        comparison.changed.append(f"config of {describe_points(points)}\n{lines}")
    if comparison.withdrawn:
        comparison.changed.append(f"withdrawn: {describe_points(comparison.withdrawn)}")
    comparison.unclear += _regrouped_jobs(comparison.pairs)
    for role, was, now in _differing_inputs(comparison.pairs):
        paths = [path for path in dict.fromkeys((was.path, now.path)) if path]
        certain = was.certain and now.certain and not any(path in contested for path in paths)
        lines = (hunk if role == "script" else settings_hunk)(was.lines, now.lines)
        evidence = comparison.changed if certain else comparison.unclear
        evidence.append(f"{' -> '.join(paths)}\n{lines}")
        comparison.shown.update(paths)
    return comparison


def _regrouped_jobs(pairs: list[tuple[Inputs, Inputs]]) -> Iterator[str]:
    """Describe the jobs whose points were split, joined or reordered with no other change.

    A job's points run one after another on one server, so each inherits the state of the last.
    """
    alike: dict[Lines, list[tuple[Inputs, Inputs]]] = {}
    for old, new in pairs:
        if old.fields == new.fields:
            alike.setdefault(old.fields, []).append((old, new))
    for group in alike.values():
        points = {old.point.conc: old.point for old, _ in group}
        was, now = (_job_lists(side, points) for side in zip(*group, strict=True))
        if not set(was) <= set(now):
            yield f"jobs of {describe_points(list(points.values()))}\n{settings_hunk(was, now)}"


def _job_lists(points: Iterable[Inputs], kept: Collection[int]) -> Lines:
    lists = {f"conc-list: {[c for c in each.job_concs if c in kept]}" for each in points}
    return tuple(sorted(lists))


def _differing_inputs(pairs: list[tuple[Inputs, Inputs]]) -> list[tuple[str, Input, Input]]:
    differing = (
        (role, was, now)
        for old, new in pairs
        if not (old.fault or new.fault)
        for role in old.own | new.own
        if (was := old.own.get(role, _NOTHING)).lines != (now := new.own.get(role, _NOTHING)).lines
    )
    return list(dict.fromkeys(differing))


def _pair(
    before: list[Inputs], after: list[Inputs]
) -> tuple[list[tuple[Inputs, Inputs]], list[Point], list[Point]]:
    """Each point with what became of it; then the points that are gone, and those that are new."""
    slots: dict[object, list[Inputs]] = {}
    for new in after:
        slots.setdefault(slot(new.point), []).append(new)
    unclaimed = {id(new): new for new in after}
    pairs, edited, withdrawn = [], [], []
    for old in before:
        if twins := [new for new in slots.get(slot(old.point), []) if _are_twins(old, new)]:
            pairs += [(old, twin) for twin in twins]
            for twin in twins:
                unclaimed.pop(id(twin), None)
        else:
            edited.append(old)
    for old in edited:
        if rivals := [new for new in slots.get(slot(old.point), []) if id(new) in unclaimed]:
            nearest = min(rivals, key=lambda new: len(set(old.fields) ^ set(new.fields)))
            pairs.append((old, unclaimed.pop(id(nearest))))
        else:
            withdrawn.append(old.point)
    return pairs, withdrawn, [new.point for new in unclaimed.values()]


def slot(point: Point) -> object:
    """What stays of a point when its settings are edited."""
    return point.bucket, point.conc


def _are_twins(old: Inputs, new: Inputs) -> bool:
    def content(inputs: Inputs) -> object:
        return inputs.fields, inputs.fault, {role: own.lines for role, own in inputs.own.items()}

    return content(old) == content(new)
