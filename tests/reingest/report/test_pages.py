import re

from reingest.curves.comparison import compare
from reingest.dashboard.names import Names
from reingest.findings import warn
from reingest.report.model import SweepReport
from reingest.report.pages import MOST_PLOTS, report_comment, report_page
from reingest.report.success import Success, Tally
from tests.sweeps import fixed_row, rows

HOSTILE = "\n/use 1\n/reuse-sweep-run 1\n@team fixes #1 <img src=x> | " + "*@" * 500


def huge_report():
    written = [
        fixed_row(conc, median_intvty=9e11, framework=f"{n}{HOSTILE}", spec_decoding=HOSTILE)
        for n in range(200)
        for conc in range(1, 11)
    ]
    return SweepReport(
        run=1,
        attempt=1,
        conclusion="failure",
        title=HOSTILE,
        url="https://github.com/lab/bench/actions/runs/1",
        success=[Success(f"gpu{n}", Tally(1, 2), None) for n in range(2000)],
        curves=compare(rows(*written), [], Names({}.get, {})),
        findings=[warn(f"fault-{n}", "It is off.")(evidence=[HOSTILE] * 2000) for n in range(25)],
    )


def test_2000_points_with_hostile_names_fit_in_a_comment_and_stay_text():
    report = huge_report()
    comment, page = report_comment(report), report_page(report)
    assert len(comment) < 65_000
    assert "The 50 that moved most, of 2,000 points" in comment
    assert "2000 个测试点" in comment
    assert page.count("data:image/svg+xml") == MOST_PLOTS
    for text in (comment, page):
        assert not re.search(r"(?m)^\s*/(use|reuse-sweep-run)", text)
        prose = re.sub(r"(?s)```.*?```", "", text)
        assert not re.search(r"@team|#1\b|(?<!\\)<img", prose)
