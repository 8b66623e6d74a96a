"""The app's rule for what a curve displays. It is pure, so it also predicts a change."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from math import inf
from typing import NamedTuple

from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import (
    Spot,
    is_disaggregated,
    spot_of_published,
    spot_of_row,
)
from reingest.dashboard.names import Names
from reingest.results.benchmarks import Row, image_name

LineImages = dict[tuple[bool, str], str]
"""The image of each line of a curve. A line has one value of disaggregation and of offload."""


class Rank(NamedTuple):
    """The dashboard puts the greater on top: by day, and within a day by the start time."""

    day: date
    started: float = 0  # as a timestamp, or 0 where the API does not tell

    @classmethod
    def create(cls, day: date, started_at: datetime | None) -> "Rank":
        return cls(day, started_at.timestamp() if started_at else 0)


class Dot(NamedTuple):
    """A point, with what decides whether an append keeps it."""

    spot: Spot
    recipe: str
    image: str
    disagg: bool = False

    @classmethod
    def from_row(cls, row: Row, names: Names) -> "Dot":
        disagg = is_disaggregated(row.identity, row.disagg, names)
        return cls(spot_of_row(row, names), row.fingerprint, row.image, disagg)

    @classmethod
    def from_published(cls, point: PublishedPoint, names: Names) -> "Dot":
        spot, fingerprint = spot_of_published(point, names), point.recipe_fingerprint or ""
        if point.is_deployment_hidden:  # assume that the rows are distinct and share an image
            return cls(spot, f"row {point.id}", "hidden")
        return cls(spot, fingerprint, image_name(point.image), point.disagg)

    @property
    def key(self) -> tuple[Spot, str, bool]:
        """A point replaces an inherited one with an equal key. No fingerprint is a value too."""
        return self.spot, self.recipe, self.disagg


@dataclass(frozen=True)
class Layer:
    """The points that one attempt of a run has on one curve."""

    run: int | None
    rank: Rank
    dots: tuple[Dot, ...]
    append_only: bool = False
    attempt: int | None = None
    database_id: float = inf  # of the run; it decides between equal ranks
    may_be_pending: bool = False  # the API cannot confirm that the app has published it

    @property
    def sort_key(self) -> tuple[Rank, float]:
        return self.rank, self.database_id


def shown_layers(stored: Iterable[Layer]) -> list[Layer]:
    """Returns what a curve displays of its published runs, lowest first.

    The top run is displayed. So is each run below an append-only one, until a run conflicts with
    the line images of those above it. To predict a purge, omit the run's layers from `stored`.
    """
    displayed: list[Layer] = []
    point_keys: set[object] = set()
    chain_images: LineImages = {}
    ranked_layers = sorted((x for x in stored if x.dots), key=lambda layer: layer.sort_key)
    for layer in reversed(ranked_layers):
        images = _get_line_images(layer.dots)
        if displayed and (images is None or _has_conflict(chain_images, images)):
            break
        dots = tuple(dot for dot in layer.dots if dot.key not in point_keys)
        displayed.append(replace(layer, dots=dots) if displayed else layer)
        if images is None or not layer.append_only:
            break
        point_keys.update(dot.key for dot in dots)
        chain_images |= images
    return [layer for layer in reversed(displayed) if layer.dots]


def predict_ingest(stored: Sequence[Layer], ingested: Layer) -> tuple[Layer, list[Layer]]:
    """Returns `ingested` as the app would store it, and the layers that it would then display.

    `ingested` replaces any other attempt of its run in `stored`, even if it has no point. If its
    `attempt` is None, it repeats the highest stored one.
    """
    own_layers = [layer for layer in stored if layer.run and layer.run == ingested.run]
    other_layers = [layer for layer in stored if layer not in own_layers]
    attempt = ingested.attempt or max((layer.attempt or 0 for layer in own_layers), default=None)
    # A repeated ingest deletes no row and keeps each row's date. Only new rows get its own date.
    repeated_layers = [layer for layer in own_layers if layer.attempt == attempt]
    stored_dots = {dot.key: dot for layer in repeated_layers for dot in layer.dots}
    dots = stored_dots | {dot.key: dot for dot in ingested.dots}
    days = {layer.rank.day for layer in repeated_layers}
    if not days or len(dots) > len(stored_dots):
        days.add(ingested.rank.day)
    database_id = min((layer.database_id for layer in repeated_layers), default=inf)
    merged = replace(ingested, dots=tuple(dots.values()), attempt=attempt, database_id=database_id)
    new_layers = [replace(merged, rank=merged.rank._replace(day=day)) for day in sorted(days)]
    return new_layers[-1], shown_layers([*other_layers, *new_layers])


def layers_of(points: Iterable[PublishedPoint], names: Names) -> list[Layer]:
    """Returns the layers of a displayed curve, lowest first. The higher ones are appends."""
    rows_by_run = sorted(group_by_run(points), key=lambda rows: max(map(_get_run_rank, rows)))
    return [
        Layer(
            rows[0].run_id,
            _get_top_rank(rows) if rows is rows_by_run[-1] else max(map(_get_run_rank, rows)),
            tuple(Dot.from_published(row, names) for row in rows),
            append_only=index > 0,
            attempt=rows[0].attempt,
        )
        for index, rows in enumerate(rows_by_run)
    ]


def group_by_run(points: Iterable[PublishedPoint]) -> list[list[PublishedPoint]]:
    """Returns the rows of each run, in the order in which the app stored the runs."""
    groups: dict[object, list[PublishedPoint]] = defaultdict(list)
    for point in sorted(points, key=lambda point: point.id or 0):
        groups[point.run_id or (point.run_url, point.date)].append(point)
    return list(groups.values())


def _get_run_rank(point: PublishedPoint) -> Rank:
    return Rank.create(point.date, point.run_started_at)


def _get_top_rank(rows: Sequence[PublishedPoint]) -> Rank:
    """A fixed-length row has no start time, but the curve has that of its top run."""
    return max(Rank.create(x.date, x.run_started_at or x.curve_run_started_at) for x in rows)


def _get_line_images(dots: Sequence[Dot]) -> LineImages | None:
    """Omits a line with several images. Returns None if a point has no image."""
    if not all(dot.image for dot in dots):
        return None
    images: dict[tuple[bool, str], set[str]] = defaultdict(set)
    for dot in dots:
        images[dot.disagg, dot.spot.identity.offload].add(dot.image)
    return {line: min(names) for line, names in images.items() if len(names) == 1}


def _has_conflict(upper_images: LineImages, lower_images: LineImages) -> bool:
    return any(upper_images.get(line, image) != image for line, image in lower_images.items())
