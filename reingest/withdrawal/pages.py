"""A withdrawal in words. The app wants its PRs and commits in English and in Chinese."""

from reingest.consent import Question
from reingest.curves.purge_forecast import Forecast
from reingest.github.markers import LONGEST_COMMENT
from reingest.markdown import bullets, findings_section, link, paragraphs
from reingest.text import code_block, count, shortened
from reingest.withdrawal.report import WithdrawalReport


def title(run: int) -> str:
    return f"chore(db): purge run {run} / 清除运行 {run} 的数据"


def commit_message(run: int) -> str:
    return f"chore(db): purge run {run}\n\n中文：将运行 {run} 加入清除列表。\n"


def size(report: WithdrawalReport) -> str:
    points, curves = count(report.points, "point"), count(len(report.curves), "curve")
    return f"{points} on {curves}, and {count(report.evals, 'eval')}"


def plan_page(report: WithdrawalReport) -> str:
    return paragraphs(
        f"This purges {link(f'run {report.run}', report.run_url)}: {size(report)}.",
        code_block(report.line),
        findings_section(report.findings, report.accepted),
        "The curves, now and after the purge:" if report.curves else "",
        bullets(curve.summary for curve in report.curves),
    )


def pull_body(report: WithdrawalReport, forecast: Forecast) -> str:
    warning = (
        "**Merging this deletes the rows. Once the run's artifacts have expired, that cannot be "
        "undone.** reingest never merges this PR. Afterwards it checks the curves against the "
        "forecast, which is kept in this description's first line."
    )
    chinese = (
        f"## 中文说明\n\n将运行 {report.run} 加入 `PURGED_RUNS`，原因见上方代码块。合并后将从仪表板"
        f"删除该运行在 {len(report.curves)} 条曲线上的 {report.points} 个数据点及 {report.evals} "
        "条评估结果，各曲线清除前后的内容见上方列表。**产物过期后，此操作无法撤销。** "
        "reingest 不会合并此 PR；合并后，它会核对各曲线是否与预测一致。"
    )
    room = LONGEST_COMMENT - len(forecast.marker + warning + chinese) - 100
    return paragraphs(forecast.marker, warning, shortened(plan_page(report), room), chinese)


def question_of(report: WithdrawalReport) -> Question:
    return Question(
        key=report.digest,
        subject=f"The withdrawal of run {report.run}",
        summary=(f"Open a PR on the app that purges {size(report)}.", report.line),
        findings=report.findings,
        page=plan_page(report),
        links=((f"Run {report.run}", report.run_url),),
    )
