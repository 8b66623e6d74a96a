"""How many of a sweep's planned points have a result."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reingest.findings import Finding
from reingest.findings.results import IMAGE_MISMATCH, POINTS_MISSING, ROWS_OUTSIDE_SCOPE
from reingest.results.benchmarks import Row, image_name
from reingest.results.identity import Identity, of_point, workload
from reingest.text import count
from reingest.upstream.matrix.jobs import Point


@dataclass(frozen=True)
class Gap:
    """A planned point without a result."""

    point: Point
    label: str


@dataclass(frozen=True)
class CoverageFacts:
    """What a report shows of a coverage."""

    planned: int
    covered: int
    missing: list[str]

    def __str__(self) -> str:
        return f"{self.covered:,} of {count(self.planned, 'point')}"


@dataclass(frozen=True)
class Coverage:
    planned: int
    missing: tuple[Gap, ...]
    outside: tuple[Row, ...]
    """Rows that belong to no planned point. The app ingests them all the same."""
    image_mismatches: tuple[str, ...]
    keys: frozenset[str]
    """The config keys that have a planned point."""

    @property
    def covered(self) -> int:
        return self.planned - len(self.missing)

    @property
    def facts(self) -> CoverageFacts:
        return CoverageFacts(self.planned, self.covered, [gap.label for gap in self.missing])

    def __str__(self) -> str:
        return str(self.facts)

    @property
    def findings(self) -> tuple[Finding, ...]:
        candidates = (
            POINTS_MISSING(f"The run has results for {self}.", (gap.label for gap in self.missing)),
            ROWS_OUTSIDE_SCOPE(
                f"The app will also ingest {count(len(self.outside), 'row')} outside the plan.",
                sorted(str(row.identity) for row in self.outside),
            ),
            IMAGE_MISMATCH(
                "Some points were measured on another image than their config names.",
                self.image_mismatches,
            ),
        )
        return tuple(finding for finding in candidates if finding.evidence)


def measure_coverage(points: Iterable[Point], rows: Iterable[Row]) -> Coverage:
    """A row names no config key, so it is joined to the points that share its identity."""
    planned: dict[Identity, list[Point]] = defaultdict(list)
    for point in points:
        planned[of_point(point)].append(point)
    measured: dict[Identity, list[Row]] = defaultdict(list)
    for row in dict.fromkeys(rows):
        if not row.failed:
            measured[row.identity].append(row)
    missing: list[Gap] = []
    mismatches: set[str] = set()
    for identity, alike in planned.items():
        found = measured.pop(identity, [])
        missing += _gaps(identity, alike, found)
        mismatches.update(_image_mismatches(alike, found))
    return Coverage(
        planned=sum(map(len, planned.values())),
        missing=tuple(missing),
        outside=tuple(row for group in measured.values() for row in group),
        image_mismatches=tuple(sorted(mismatches)),
        keys=frozenset(point.key for alike in planned.values() for point in alike),
    )


def _gaps(identity: Identity, alike: Sequence[Point], rows: Sequence[Row]) -> list[Gap]:
    """Points that look alike but differ in another field need a row each. Images break ties."""
    recipes: list[Point] = []
    for point in alike:
        if all(point.fields != recipe.fields for recipe in recipes):
            recipes.append(point)
    unmatched, spare_rows = list(recipes), 0
    for row in rows:
        if same_image := [recipe for recipe in unmatched if _image(recipe) == row.image]:
            unmatched.remove(same_image[0])
        elif all(_image(recipe) != row.image for recipe in recipes):
            spare_rows += 1
    lacking = [recipe.fields for recipe in unmatched[spare_rows:]]
    where = f"{workload(identity.lengths)} {identity.placement}"
    keys = " and ".join(dict.fromkeys(point.key for point in alike))
    partly = f"{keys} {where} ({len(recipes) - len(lacking)} of {len(recipes)} recipes has a row)"
    return [
        Gap(point, partly if rows else f"{point.key} {where}")
        for point in alike
        if point.fields in lacking
    ]


def _image_mismatches(alike: Sequence[Point], rows: Iterable[Row]) -> list[str]:
    images = [_image(point) for point in alike]
    return [
        f"{alike[0].key} ran on {row.image}, not {images[0]}"
        for row in rows
        if row.image and row.image not in images
    ]


def _image(point: Point) -> str:
    return image_name(point.fields["image"])
