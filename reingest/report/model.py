"""The one model behind the terminal, `--json`, the Prefect artifact and the PR comment."""

from statistics import median
from typing import Literal

from pydantic import BaseModel

from reingest.curves.comparison import CurveComparison
from reingest.dashboard.metrics import THROUGHPUT
from reingest.findings import Finding
from reingest.report.success import Success
from reingest.results.coverage import CoverageFacts
from reingest.text import count

SUCCESS_COLUMNS = ("Hardware", "GPU jobs that succeeded", "As upstream counts")


class SweepReport(BaseModel):
    outcome: Literal["reported", "stopped"] = "reported"
    run: int
    attempt: int
    conclusion: str
    title: str
    url: str
    pr: int | None = None
    success: list[Success] = []  # by hardware, and last for all
    results_read: bool = False
    coverage: CoverageFacts | None = None  # None unless throughput jobs are known to be planned
    evals: int = 0
    curves: list[CurveComparison] = []
    visualizer: dict[str, str] = {}
    findings: list[Finding] = []
    comment_url: str = ""

    @property
    def point_count(self) -> int:
        return sum(len(curve.points) for curve in self.curves)

    @property
    def throughput_changes(self) -> list[float]:
        points = (point for curve in self.curves for point in curve.points)
        return [point.percent[THROUGHPUT] for point in points if THROUGHPUT in point.percent]

    @property
    def headline(self) -> str:
        if not self.success:
            return f"Run {self.run} has not finished"
        if not self.success[-1].true.total and not (self.point_count or self.evals):
            return f"Run {self.run} started no GPU job"
        points = self.coverage or count(self.point_count, "point")
        results = f"results for {points} and {count(self.evals, 'eval')}"
        jobs = f"Run {self.run}: {self.success[-1].true} GPU jobs succeeded"
        return f"{jobs}; {results if self.results_read else 'the results cannot be read'}"

    @property
    def trend(self) -> str:
        changes = self.throughput_changes
        if not changes:
            return "No point could be compared with the dashboard."
        return (
            f"Throughput against the dashboard, over {count(len(changes), 'point')}: "
            f"median {median(changes):+.1f}%, from {min(changes):+.1f}% to {max(changes):+.1f}%."
        )
