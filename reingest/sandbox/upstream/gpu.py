"""The part of a sweep that costs GPU time, and the jobs that collect what it measured."""

from collections.abc import Generator
from dataclasses import dataclass

from reingest.sandbox.github.actions import Step
from reingest.sandbox.github.model import OWNER
from reingest.sandbox.github.runs import Job, Process, Run
from reingest.sandbox.ledger import GpuCause
from reingest.sandbox.state import State
from reingest.sandbox.upstream import results, videos
from reingest.sandbox.upstream.planner import AGENTIC, FIXED, VIDEO, Plan
from reingest.sandbox.wire import Json

MIB = 2**20
MATRICES = ("single-node 1k1k /", "single-node 8k1k /", "multi-node 8k1k /", "agentic /", "eval /")
COLLECTORS = ("collect-results", "collect-evals", "calc-success-rate")
KLAUD, KLAUD_BRANCHES = "Klaud-Cold", ("klaud/auto-", "klaude/auto-")


@dataclass(frozen=True)
class Work:
    points: list[Json]
    is_eval: bool = False

    @property
    def is_agentic(self) -> bool:
        return not self.is_eval and self.points[0]["scenario"] == AGENTIC

    @property
    def is_video(self) -> bool:
        return bool(self.points[0]["scenario"] == VIDEO)

    def job_name(self, prefix: str) -> str:
        point = self.points[0]
        matrix = "eval" if self.is_eval else results.bucket(point)
        if point.get("multinode"):
            matrix = f"multi-node {matrix}"
        elif not (self.is_eval or self.is_agentic or self.is_video):
            matrix = f"single-node {matrix}"
        what = " ".join(point[f] for f in ("model-prefix", "precision", "runner", "framework"))
        concs = "x".join(str(each["conc"]) for each in self.points)
        return f"{matrix} / {prefix}{what} c{concs}"


class GpuJobs:
    """The GPU jobs of one attempt of a run. They start together and finish one by one."""

    def __init__(self, state: State, run: Run, plan: Plan, fingerprints: bool = True) -> None:
        self.state, self.run, self.fingerprints = state, run, fingerprints
        self.work = [*_batches(plan.points), *(Work([point], True) for point in plan.evals)]
        self.work += [Work([deployment]) for deployment in plan.videos]
        self.jobs: list[Job] = []
        self.rows: list[Json] = []
        self.eval_rows: list[Json] = []

    @property
    def agentic_jobs_passed(self) -> bool:
        pairs = zip(self.work, self.jobs, strict=False)
        return all(job.conclusion == "success" for work, job in pairs if work.is_agentic)

    @property
    def _is_in_background(self) -> bool:
        """By an input of a dispatched sweep, a PR's label, or a PR of upstream's former bot."""
        event = self.run.event
        if event.name != "pull_request" or event.pr is None:
            return event.payload.get("background", event.payload.get("klaud-run")) in ("true", True)
        pr = event.pr
        if self.state.mix.has_background_input:
            return "low-priority" in pr.labels
        is_the_bots = (pr.author.login, pr.owner) == (KLAUD, OWNER)
        return (
            is_the_bots and pr.branch.startswith(KLAUD_BRANCHES) and not self.state.mix.push_sweep
        )

    def measure(self, reason: str) -> Process:
        actions = self.state.actions
        mix = self.state.mix
        background = "background | " if mix.has_background_input else "klaud | "
        prefix = background * self._is_in_background + "p1.000 | " * mix.scores_jobs
        names = (work.job_name(prefix) for work in self.work)
        self.jobs = [actions.begin_job(self.run, name, on_gpu=True) for name in names]
        self._book(reason)
        for number, (work, job) in enumerate(zip(self.work, self.jobs, strict=True)):
            yield self.state.sweep_seconds / len(self.work)
            failed = self.state.faults.take("failing_gpu_jobs")
            if not failed and not self.state.faults.take("resultless_gpu_jobs"):
                self._upload(work, number)
            job.log.append((self.state.now, "Server exited" if failed else "Benchmark complete"))
            actions.end_job(job, "failure" if failed else "success")

    def collect(self) -> Process:
        """These jobs run even after a cancel."""
        started = self.work if self.jobs else []
        if any(not (work.is_eval or work.is_agentic or work.is_video) for work in started):
            yield from self._aggregate("collect-results", "results_bmk", "agg_bmk", self.rows)
            yield from self._aggregate("calc-success-rate", "run-stats", "run_stats", self._stats())
        if any(work.is_eval for work in started):
            rows = self.eval_rows
            yield from self._aggregate("collect-evals", "eval_results_all", "agg_eval_all", rows)

    def _aggregate(
        self, job: str, artifact: str, file: str, document: object
    ) -> Generator[float, None, bool]:
        actions, files = self.state.actions, {f"{file}.json": document}
        upload = Step(f"Upload {artifact}", lambda: actions.upload(self.run, artifact, files).name)
        return actions.job(self.run, job, 20, [upload])

    def _book(self, reason: str) -> None:
        if not self.jobs:
            return
        run, ledger = self.run, self.state.ledger
        event = run.event.full_name if run.attempt == 1 else "rerun"
        pr = run.event.pr.number if run.event.pr else None
        ledger.gpu_jobs_started += len(self.jobs)
        ledger.gpu_job_causes.append(
            GpuCause(event, run.triggered_by, reason, run.id, pr, len(self.jobs))
        )

    def _upload(self, work: Work, number: int) -> None:
        upload, run, point = self.state.actions.upload, self.run, work.points[0]
        if work.is_video:
            videos.upload_bundle(self.state, run, point)
            return
        config = "_".join(point[field] for field in ("model-prefix", "precision", "framework"))
        stem = f"{config}_{results.bucket(point)}_conc{point['conc']}_runner_{number:02}"
        if work.is_eval:
            upload(run, f"eval_{stem}", results.eval_files(point))
            self.eval_rows.append(results.eval_row(point, f"eval_{stem}"))
            return
        rows = [results.benchmark_row(point) for point in work.points]
        for row in () if self.fingerprints else rows:  # only the changelog's planner adds them
            del row["recipe_fingerprint"]
        for row in rows:
            if self.state.faults.take("invalid_power_rows"):
                row |= {"require_power": True, "power_valid": 0}
        self.rows += rows
        if work.is_agentic:
            upload(run, f"bmk_agentic_{stem}", {f"{stem}.json": rows[0]})
            upload(run, f"agentic_{stem}", {}, bulk=11 * MIB)
        else:
            upload(run, f"bmk_{stem}", {f"agg_{stem}_{i}.json": row for i, row in enumerate(rows)})
        upload(run, f"server_logs_{stem}", {}, bulk=4 * MIB)

    def _stats(self) -> Json:
        """Upstream counts only the jobs that name a cluster."""
        stats: Json = {}
        for work, job in zip(self.work, self.jobs, strict=True):
            if cluster := work.points[0]["runner"].partition("cluster:")[2]:
                tally = stats.setdefault(cluster, {"n_success": 0, "total": 0})
                tally["total"] += 1
                tally["n_success"] += job.conclusion == "success"
        return stats


def _batches(points: list[Json]) -> list[Work]:
    """A job a point, except that a multi-node deployment serves all its fixed concurrencies."""
    batches: dict[object, Work] = {}
    for number, point in enumerate(points):
        shared = point.get("multinode") and point["scenario"] == FIXED
        key = results.fingerprint(point) if shared else number
        batches.setdefault(key, Work([])).points.append(point)
    return list(batches.values())
