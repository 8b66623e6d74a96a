import base64
import json
import re
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from reingest.curves import plot
from reingest.curves.comparison import compare, most_moved
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.metrics import measured
from reingest.dashboard.names import Names
from tests.sweeps import STACK, agentic_row, fixed_row, rows

NAMES = Names({}.get, {})


def shown(conc=4, metrics=None, **fields):
    config = {"model": "dsr1", "hardware": "b200", "prefill_tp": 8, "isl": 8192, "osl": 1024}
    return PublishedPoint(
        **config | STACK | fields, conc=conc, metrics=metrics or {}, date="2026-08-01"
    )


def changes(written, *points):
    return most_moved(compare(rows(*written), points, NAMES), 100)


def test_each_point_meets_its_own():
    same, new = changes(
        [fixed_row(8), fixed_row(4, tput_per_gpu=110, median_ttft="0.25", median_e2el=3)],
        shown(4, {"tput_per_gpu": 100, "median_ttft": 0.5, "median_e2el": 0}),
        shown(8, {"tput_per_gpu": 1}, prefill_tp=4),
        shown(8, {"tput_per_gpu": 1}, spec_method="mtp"),
    )
    assert same.cells == ["110.0 (+10.0%)", "n/a", "0.250 (-50.0%)", "3.000"]
    assert (new.dashboard, new.percent) == (None, {})


def test_among_recipes_the_same_one_is_the_baseline_or_else_the_fastest():
    points = [
        shown(4, {"tput_per_gpu": speed}, recipe_fingerprint=tag)
        for speed, tag in ((50, "a"), (200, "b"))
    ]
    written = [fixed_row(tput_per_gpu=100, recipe_fingerprint=tag) for tag in "ac"]
    assert [each.percent["tput_per_gpu"] for each in changes(written, *points)] == [100, -50]


def agentic(**latency):
    row = agentic_row()
    row["request_metrics"]["latency"] = {name: {"p50": value} for name, value in latency.items()}
    return row


def test_agentic_interactivity_is_compared_only_under_one_definition():
    metrics = {"tput_per_gpu": 900, "median_intvty": 40, "median_full_response_itl": 0.025}
    point = shown(4, metrics, benchmark_type="agentic_traces")
    [newer] = changes([agentic(itl=0.001, intvty=1000, full_response_itl=0.02)], point)
    [older] = changes([agentic(itl=0.001, intvty=7)], point)
    assert newer.cells[1] == "50.0 (+25.0%)"
    assert older.cells[:2] == ["900.0 (+0.0%)", "1,000.0"]


def test_real_rows_have_all_that_is_shown(reference_data):
    files = (reference_data / "artifacts" / "real").glob("*/*conc*.json")
    found = [measured(row) for row in rows(*(json.loads(file.read_text()) for file in files))]
    assert len(found) >= 10
    wanted = {"tput_per_gpu", "median_intvty", "median_ttft", "median_e2el"}
    assert all(wanted <= metrics.keys() for metrics in found)


def test_the_points_that_moved_most_keep_their_order():
    speeds = {1: 70, 2: 101, 4: 150, 8: 100}
    written = [fixed_row(conc, tput_per_gpu=speed) for conc, speed in speeds.items()]
    curves = compare(rows(*written), [shown(c, {"tput_per_gpu": 100}) for c in speeds], NAMES)
    assert [point.placement for point in most_moved(curves, 2)] == ["tp8 conc 1", "tp8 conc 4"]


def test_the_plot_has_the_dashboards_whole_curve():
    points = [shown(c, {"tput_per_gpu": 10 * c, "median_intvty": 100 / c}) for c in (4, 8, 16)]
    [curve] = compare(rows(fixed_row(4, median_intvty=30)), points, NAMES)
    svg = base64.b64decode(re.search(r"base64,(.*)\)", plot.plot_image(curve))[1]).decode()
    legend = 1
    assert (svg.count('r="5.5"'), svg.count('r="2.5"')) == (3 + legend, 1 + legend)
    assert plot.plot_image(compare(rows(fixed_row(4)), points, NAMES)[0]) == ""


def test_the_line_follows_the_points_that_nothing_beats():
    assert plot.frontier([(1, 9), (2, 3), (3, 5), (4, 1)]) == [(4, 1), (3, 5), (1, 9)]


FIGURE = st.floats(1e-9, 1e12)


@given(st.lists(st.tuples(FIGURE, FIGURE), min_size=1, max_size=4))
def test_every_dot_lies_within_the_axes(dots):
    drawn = ElementTree.fromstring(plot.draw(dots, [])).findall(".//{*}circle")[:-1]
    assert len(drawn) == len(dots)
    for dot in drawn:
        assert plot.LEFT <= float(dot.get("cx")) <= plot.RIGHT
        assert plot.TOP <= float(dot.get("cy")) <= plot.BOTTOM
