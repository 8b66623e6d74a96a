"""Comparison keys for rows whose deployment fields the dashboard omits."""

from reingest.dashboard.curves import Spot
from reingest.results.identity import Workers

_HIDDEN_WORKERS = Workers(0, 1, False)


def mask_deployment(spot: Spot) -> Spot:
    """Return `spot` with constants in place of the fields that a hidden row lacks.

    Apply it to both sides of a comparison. Distinct points can have equal results, so count them.
    """
    return Spot(
        spot.curve._replace(disagg=False, offload="none"),
        spot.identity._replace(
            multinode=False, prefill=_HIDDEN_WORKERS, decode=None, offload="none"
        ),
    )
