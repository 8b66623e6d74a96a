"""Where a result lies on the dashboard. Curves are coarser than config keys."""

from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from reingest.dashboard.client import Published, PublishedPoint
from reingest.dashboard.names import Names
from reingest.results.benchmarks import Row
from reingest.results.identity import Identity, Workers, of_point, workload
from reingest.upstream.matrix.jobs import Point

PARALLEL_READS = 4


class Curve(NamedTuple):
    """The dashboard shows one run's rows for each of these."""

    model: str
    precision: str
    hardware: str
    framework: str
    lengths: tuple[int, int] | None
    spec: str = "none"
    disagg: bool = False
    offload: str = "none"
    drafter_graph: str = ""

    def __str__(self) -> str:
        parts = [self.model, self.precision, self.hardware, self.framework, workload(self.lengths)]
        parts += [part for part in (self.spec, self.offload) if part != "none"]
        parts += [f"drafter:{self.drafter_graph}"] if self.drafter_graph else []
        return " ".join(parts + ["disagg"] * self.disagg)


class Spot(NamedTuple):
    """A point on its curve, in no more detail than the app keeps. Recipes may share a spot."""

    curve: Curve
    identity: Identity


def get_chart_line(curve: Curve, names: Names) -> Hashable:
    """Returns a key that is equal for two curves if the chart draws only the one that ran last."""
    return curve._replace(model=names.list_interchangeable_keys(curve.model)[0])


def spot_of_row(row: Row, names: Names) -> Spot:
    return spot_of(row.identity, row.disagg, names)


def spot_of_point(point: Point, names: Names) -> Spot:
    return spot_of(of_point(point), bool(point.fields["disagg"]), names)


def spot_of(identity: Identity, disagg: bool, names: Names) -> Spot:
    return _spot(names.stored(identity).coarse(), is_disaggregated(identity, disagg, names), names)


def is_disaggregated(identity: Identity, disagg: bool, names: Names) -> bool:
    """Returns the value that the app stores for a row whose own field is `disagg`."""
    if identity.multinode:
        return identity.decode is not None
    return disagg or names.is_disaggregated(identity.framework)


def spot_of_published(point: PublishedPoint, names: Names) -> Spot:
    fixed = point.benchmark_type != "agentic_traces"
    identity = identity_of_published(point)._replace(
        lengths=(point.isl or 0, point.osl or 0) if fixed else None,
        offload="none" if point.offload_mode in (None, "", "off") else "on",
    )
    return _spot(identity, point.disagg or identity.decode is not None, names)


def identity_of_published(row: Published) -> Identity:
    """Without lengths and offload, which the API does not give for evals."""
    number = row.prefill_num_workers if row.is_multinode else 1
    prefill = Workers(row.prefill_tp, row.prefill_ep, row.prefill_dp_attention, number=number)
    decode = Workers(
        row.decode_tp, row.decode_ep, row.decode_dp_attention, number=row.decode_num_workers
    )
    # The app copies the workers of an aggregated server into the decode columns.
    copied = not row.disagg and decode == prefill
    decodes = row.is_multinode and decode.number > 0 and decode.tp > 0 and not copied
    return Identity(
        model=row.model,
        hardware=row.hardware,
        framework=row.framework,
        precision=row.precision,
        spec=row.spec_method,
        lengths=None,
        multinode=row.is_multinode,
        prefill=prefill,
        decode=decode if decodes else None,
        offload="none",
        conc=row.conc or 0,
    )


def points_of_models(
    rows: Iterable[Row], names: Names, fetch: Callable[[str], list[PublishedPoint]]
) -> list[PublishedPoint]:
    """The published points of the rows' models, with one `fetch` for each display name."""
    return points_of_prefixes({row.identity.model for row in rows}, names, fetch)


def points_of_prefixes(
    prefixes: Iterable[str], names: Names, fetch: Callable[[str], list[PublishedPoint]]
) -> list[PublishedPoint]:
    """The same for models as the configs name them."""
    keys_by_name: dict[str, set[str]] = {}
    for prefix in sorted(prefixes):
        keys_by_name.setdefault(names.display_name(prefix), set()).add(names.model_key(prefix))
    with ThreadPoolExecutor(PARALLEL_READS) as pool:
        replies = list((pool.map if len(keys_by_name) > 1 else map)(fetch, keys_by_name))
    found: list[PublishedPoint] = []
    for keys, points in zip(keys_by_name.values(), replies, strict=True):
        found += points
        # Only a setting names this model, so we cannot know its stored key: it may be any here.
        for key in sorted(keys - names.display.keys() - {point.model for point in points}):
            found += [point.model_copy(update={"model": key}) for point in points]
    return found


def _spot(identity: Identity, disagg: bool, names: Names) -> Spot:
    offload = "none" if identity.offload == "none" else "offload"
    curve = Curve(
        identity.model, identity.precision, identity.hardware, identity.framework, identity.lengths
    )
    if identity.agentic:
        graph = names.get_drafter_graph(identity.model, identity.framework, identity.spec)
        curve = curve._replace(drafter_graph=graph)
    else:
        curve = curve._replace(spec=identity.spec, disagg=disagg, offload=offload)
    return Spot(curve, identity._replace(offload=offload))
