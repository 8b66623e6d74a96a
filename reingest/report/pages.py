"""A sweep's report in Markdown: all of it for Prefect, and what fits for the PR."""

from dataclasses import replace

from reingest.curves.comparison import COLUMNS, most_moved
from reingest.curves.pages import LEGEND, by_movement, comparison_section
from reingest.markdown import findings_section, in_chinese, link, paragraphs, table
from reingest.report.model import SUCCESS_COLUMNS, SweepReport
from reingest.text import count, markdown

MOST_PLOTS = 60
# Together these keep a comment within GitHub's 65,536 characters, whatever the names hold.
POINTS_IN_A_COMMENT = 50
HARDWARE_IN_A_COMMENT = 30
EVIDENCE_IN_A_COMMENT = 5
LONGEST_NAME = 120


def report_page(report: SweepReport) -> str:
    plotted = {curve.name for curve in by_movement(report.curves)[:MOST_PLOTS]}
    unplotted = len(report.curves) > MOST_PLOTS
    return paragraphs(
        f"# Sweep {report.run}: {markdown(report.title)}",
        *_summary(report),
        findings_section(report.findings),
        LEGEND if report.curves else "",
        f"The {MOST_PLOTS} curves that moved most have a plot." if unplotted else "",
        *(f"## {comparison_section(c, plotted=c.name in plotted)}" for c in report.curves),
    )


def report_comment(report: SweepReport) -> str:
    points = most_moved(report.curves, POINTS_IN_A_COMMENT)
    rows = [[_name(point.curve), _name(point.placement), *point.cells] for point in points]
    scope = count(report.point_count, "point")
    if len(points) < report.point_count:
        scope = f"The {len(points)} that moved most, of {scope}"
    comparison = paragraphs(
        f"<details>\n<summary>{scope}</summary>",
        LEGEND,
        table(["Curve", "Point", *COLUMNS.values()], rows),
        "</details>",
    )
    findings = [replace(f, evidence=_first_few(f.evidence)) for f in report.findings]
    return paragraphs(
        "## Sweep report / 扫描报告",
        *_summary(report),
        comparison if rows else "",
        findings_section(findings),
        in_chinese(_chinese(report)),
    )


def _summary(report: SweepReport) -> list[str]:
    shown = [*report.success[:-1][:HARDWARE_IN_A_COMMENT], *report.success[-1:]]
    links = [
        link(f"Attempt {report.attempt}, {report.conclusion}", report.url),
        *(link(f"Visualize {name}", url) for name, url in report.visualizer.items()),
    ]
    return [
        f"{report.headline}. {report.trend}",
        " · ".join(links),
        table(SUCCESS_COLUMNS, ([*map(_name, row.cells)] for row in shown)),
    ]


def _chinese(report: SweepReport) -> str:
    jobs, changes = report.success[-1].true, report.throughput_changes
    planned = f"（计划 {report.coverage.planned} 个）" if report.coverage else ""
    text = (
        f"运行 {report.run}（第 {report.attempt} 次尝试）：{jobs.total} 个 GPU 任务中 "
        f"{jobs.succeeded} 个成功，得到 {report.point_count} 个测试点{planned}和 "
        f"{report.evals} 项评测的结果。"
    )
    if changes:
        text += f"与仪表盘相比，吞吐量变化介于 {min(changes):+.1f}% 和 {max(changes):+.1f}% 之间。"
    return f"{text}各硬件的成功率、逐点对比和可视化链接见上文。"


def _first_few(evidence: tuple[str, ...]) -> tuple[str, ...]:
    lines = tuple(line[:LONGEST_NAME] for line in evidence[:EVIDENCE_IN_A_COMMENT])
    hidden = len(evidence) - len(lines)
    return (*lines, f"and {hidden:,} more") if hidden else lines


def _name(text: str) -> str:
    return markdown(text[:LONGEST_NAME])
