"""Curves in Markdown, for Prefect's artifacts."""

from collections.abc import Iterable, Sequence

from reingest.curves.comparison import COLUMNS, CurveComparison, most_moved
from reingest.curves.plot import plot_image
from reingest.curves.summary import CurveSummary
from reingest.markdown import bullets, paragraphs, table
from reingest.text import markdown

LEGEND = "The last three columns are medians. In brackets is the change from the dashboard."
MOST_DETAILED = 8
MOST_POINTS = 40


def curves_section(curves: Sequence[CurveSummary]) -> str:
    """Lists the curves, and then plots and tabulates those that move most."""
    if not curves:
        return ""
    compared = by_movement(curve.comparison for curve in curves if curve.comparison)
    detailed, rest = compared[:MOST_DETAILED], compared[MOST_DETAILED:]
    limit = f" These are the {MOST_DETAILED} curves that move most." if rest else ""
    return paragraphs(
        "## Curves",
        bullets(map(str, curves)),
        LEGEND + limit if detailed else "",
        *(f"### {comparison_section(curve, most=MOST_POINTS)}" for curve in detailed),
    )


def by_movement(curves: Iterable[CurveComparison]) -> list[CurveComparison]:
    return sorted(curves, key=lambda curve: -max(point.movement for point in curve.points))


def comparison_section(
    curve: CurveComparison, *, plotted: bool = True, most: int | None = None
) -> str:
    """Returns a curve's name, plot and table. The caller puts the heading's marks in front."""
    points = most_moved([curve], most) if most else curve.points
    rows = ([markdown(point.placement), *point.cells] for point in points)
    is_cut = len(points) < len(curve.points)
    return paragraphs(
        markdown(curve.name),
        f"{curve.baseline.capitalize()}." + f" The table has the {most} that move most." * is_cut,
        plot_image(curve) if plotted else "",
        table(["Point", *COLUMNS.values()], rows),
    )
