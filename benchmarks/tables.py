"""Figures as the Markdown tables of the docs."""

from collections.abc import Iterable, Sequence

from benchmarks.measuring import Cost, Costs

COST_COLUMNS = ("CPU s", "Wall s", "Peak MB", "Requests", "Received MB")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def seconds(value: float) -> str:
    return f"{value:.2f}" if value < 1 else f"{value:.1f}"


def megabytes(size: int) -> str:
    return f"{size / 1e6:.2f}" if size < 1e6 else f"{size / 1e6:,.1f}"


def cost_table(costs: Costs) -> str:
    return table(["Work", *COST_COLUMNS], ([name, *_cells(cost)] for name, cost in costs.items()))


def growth_table(usual: Costs, tenfold: Costs) -> str:
    def row(name: str) -> list[str]:
        small, large = usual[name], tenfold[name]
        pairs = zip(_cells(small), _cells(large), strict=True)
        cells = [f"{one} → {other}" if one else "" for one, other in pairs]
        return [name, *cells, f"{large.wall / small.wall:.1f}x"]

    return table(["Work", *COST_COLUMNS, "Wall grows"], map(row, usual))


def _cells(cost: Cost) -> list[str]:
    traffic = [f"{cost.requests:,}", megabytes(cost.received_bytes)] if cost.requests else ["", ""]
    return [seconds(cost.cpu), seconds(cost.wall), f"{cost.peak_bytes / 1e6:.0f}", *traffic]
