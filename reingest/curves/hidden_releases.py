"""Interchangeable releases share a chart line, so an ingest of one can hide another."""

from collections.abc import Mapping, Sequence

from reingest.curves.shown import Layer, Rank
from reingest.dashboard.curves import Curve, get_chart_line
from reingest.dashboard.names import Names
from reingest.findings import Finding
from reingest.findings.curves import RELEASE_HIDDEN


def find_hidden_releases(
    displayed: Mapping[Curve, Sequence[Layer]], ingested_ranks: Mapping[Curve, Rank], names: Names
) -> Finding:
    """Returns the finding for an ingest that becomes the top run of `ingested_ranks`' curves."""
    top_ranks = {curve: layers[-1].rank for curve, layers in displayed.items() if layers}
    evidence = set()
    for curve, rank in ingested_ranks.items():
        chart_line = get_chart_line(curve, names)
        rivals = {c: r for c, r in top_ranks.items() if get_chart_line(c, names) == chart_line}
        releases = [str(c) for c in ingested_ranks if get_chart_line(c, names) == chart_line]
        if len(releases) > 1:
            evidence.add(f"the chart would draw only one of {' and '.join(sorted(releases))}")
        evidence |= {
            f"{curve} would hide {rival}"
            for rival, rival_rank in rivals.items()
            if rival not in ingested_ranks and rival_rank == max(rivals.values()) <= rank
        }
    return RELEASE_HIDDEN(evidence=sorted(evidence))
