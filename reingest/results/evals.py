"""Eval results: one score per config, concurrency and task, from the latest run of each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from reingest.findings import results as fault
from reingest.results.artifacts import EVAL_SETTINGS, Artifacts, Files, Kind, named
from reingest.results.faults import Faults
from reingest.results.identity import Identity, Malformed, Raw, integer, of_eval, text

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?")
_CONC_SUFFIX = re.compile(r"_conc(\d{1,9})(?:_\d+)?\.json$")
_SCORE_NAMES = ("strict", "resolved", "acc", "flex", "extract", "")  # the first that occurs counts


@dataclass(frozen=True)
class Eval:
    """Evals are equal when they are runs of the same thing."""

    identity: Identity
    task: str
    suite: str
    score: float = field(compare=False)
    raw: Raw = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.identity} {self.task}"


@dataclass(frozen=True)
class Evals:
    rows: tuple[Eval, ...]
    sound: int
    """How many come from a job with nothing wrong."""


@dataclass(frozen=True)
class _Run:
    """What one job left for one concurrency."""

    artifact: str
    identity: Identity
    suite: str
    timestamp: str
    evals: tuple[Eval, ...]
    problem: str


def read_evals(artifacts: Artifacts, faults: Faults) -> Evals:
    jobs = named(artifacts, Kind.EVAL_JOB)
    runs = [run for name in jobs for run in _read_job(name, artifacts[name], faults)]
    flawed = _report_problems(runs, faults)
    latest = _latest(runs, faults)
    aggregated = list(_read_aggregate(artifacts, faults))
    if fault.ARTIFACT_UNREADABLE not in faults:
        _check_aggregate(latest, aggregated, faults)
        _check_scores(runs, aggregated, faults)
    # The collector leaves some sizes out, so its copy of an eval may not be equal to the job's.
    known = set(map(_as_collected, latest))
    unknown = tuple(dict.fromkeys(row for row in aggregated if _as_collected(row) not in known))
    sound = sum(run.artifact not in flawed for run in latest.values()) if jobs else len(unknown)
    return Evals((*latest, *unknown), sound)


def _read_job(name: str, files: Files, faults: Faults) -> list[_Run]:
    documents = faults.documents(name, files)
    if len(documents) < len(files):
        return []
    settings = documents.pop(EVAL_SETTINGS, None)
    try:
        if not isinstance(settings, dict):
            raise Malformed(f"it has no {EVAL_SETTINGS} that holds an object")
        return list(_runs(name, settings, documents))
    except Malformed as error:
        faults.add(fault.EVAL_INVALID, f"{name}: {error}")
        return []


def _runs(name: str, settings: Raw, documents: Mapping[str, Any]) -> Iterator[_Run]:
    suite = text(settings, "eval_suite") if "eval_suite" in settings else ""
    batched = "eval_concs" in settings
    requested = _concurrencies(settings["eval_concs"] if batched else [settings.get("conc")])
    completed = _concurrencies(settings.get("completed_eval_concs")) if batched else requested
    failed = _concurrencies(settings.get("failed_eval_concs", []))
    results = {file: document for file, document in documents.items() if _is_result(document)}
    if not requested or not completed <= requested or not failed <= requested:
        raise Malformed("its lists of concurrencies do not fit together")
    if batched and not set(map(_concurrency_of, results)) <= requested:
        raise Malformed("a result file names no concurrency that was asked for")
    for conc in sorted(requested):
        identity = of_eval(settings, conc)
        files = [file for file in results if not batched or _concurrency_of(file) == conc]
        newest = max(files, key=lambda file: (_timestamp(file), file), default="")
        try:
            if conc in failed or conc not in completed:
                raise Malformed("it did not complete")
            evals, problem = tuple(_tasks(identity, suite, results.get(newest))), ""
        except Malformed as error:
            evals, problem = (), f"at concurrency {conc}, {error}"
        yield _Run(name, identity, suite, _timestamp(newest), evals, problem)


def _concurrencies(values: Any) -> set[int]:
    if not isinstance(values, list) or not all(type(n) is int and n > 0 for n in values):
        raise Malformed("a concurrency is missing, or is not a positive whole number")
    if len(set(values)) < len(values):
        raise Malformed("a concurrency is listed twice")
    return set(values)


def _is_result(document: Any) -> bool:
    return isinstance(document, dict) and (
        "lm_eval_version" in document or document.get("result_format") == "inferencex-eval-v1"
    )


def _concurrency_of(file: str) -> int | None:
    return int(match[1]) if (match := _CONC_SUFFIX.search(file)) else None


def _timestamp(file: str) -> str:
    return match[0] if (match := _TIMESTAMP.search(file)) else ""


def _tasks(identity: Identity, suite: str, result: Raw | None) -> Iterator[Eval]:
    if result is None:
        raise Malformed("there is no result file")
    if "integration_error" in result:
        raise Malformed("the harness reported an error")
    tasks, samples = result.get("results"), result.get("n-samples")
    if not tasks or not isinstance(tasks, dict):
        raise Malformed("the result has no task")
    for task, metrics in tasks.items():
        if samples is not None and not _has_samples(samples, task):
            raise Malformed(f"{task} scored no sample")
        yield Eval(identity, task.lower(), suite, _checked(_primary_score(metrics)), metrics)


def _has_samples(samples: Any, task: str) -> bool:
    try:
        return bool(samples[task]["effective"] > 0)
    except (KeyError, TypeError):
        return False


def _primary_score(metrics: Any) -> Any:
    if not isinstance(metrics, dict):
        return None
    names = [name for name in metrics if "stderr" not in name and name != "alias"]
    return next((metrics[name] for part in _SCORE_NAMES for name in names if part in name), None)


def _checked(score: Any) -> float:
    if type(score) not in (int, float) or not 0 <= score <= 1:
        raise Malformed("the score is not a number from 0 to 1")
    return float(score)


def _report_problems(runs: list[_Run], faults: Faults) -> set[str]:
    """The jobs with a problem that no later run put right."""
    succeeded: dict[tuple[Identity, str], str] = defaultdict(str)
    for run in runs:
        if not run.problem:
            key = run.identity, run.suite
            succeeded[key] = max(succeeded[key], run.timestamp)
    open_runs = [r for r in runs if r.problem and succeeded[r.identity, r.suite] <= r.timestamp]
    for run in open_runs:
        faults.add(fault.EVAL_INVALID, f"{run.artifact}: {run.problem}")
    return {run.artifact for run in open_runs}


def _latest(runs: Iterable[_Run], faults: Faults) -> dict[Eval, _Run]:
    copies: dict[Eval, list[tuple[Eval, _Run]]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.timestamp, run.artifact)):
        for row in run.evals:
            copies[row].append((row, run))
    for row, group in copies.items():
        if len(group) > 1 and not group[-1][1].timestamp:
            agree = all(copy.score == row.score for copy, _ in group)
            for copy, run in group:
                evidence = f"{row}: {copy.score} in {run.artifact}"
                faults.add(fault.POINT_REPEATED if agree else fault.COPIES_DISAGREE, evidence)
    return dict(group[-1] for group in copies.values())


def _read_aggregate(artifacts: Artifacts, faults: Faults) -> Iterator[Eval]:
    for name in named(artifacts, Kind.EVAL_AGGREGATE):
        for place, raw in faults.objects(name, artifacts[name]):
            try:
                identity = of_eval(raw, integer(raw, "conc"))
                yield Eval(identity, text(raw, "task"), "", _checked(raw.get("score")), raw)
            except Malformed as error:
                faults.add(fault.EVAL_INVALID, f"{place}: {error}")


def _check_aggregate(latest: Iterable[Eval], aggregated: Iterable[Eval], faults: Faults) -> None:
    from_jobs = {(row.identity, row.task) for row in latest}
    collected = {(row.identity, row.task) for row in aggregated}
    for identity, task in from_jobs ^ collected:
        where = "only" if (identity, task) in collected else "not"
        faults.add(fault.AGGREGATE_MISMATCH, f"{identity} {task} is {where} in eval_results_all")


def _check_scores(runs: Iterable[_Run], aggregated: Iterable[Eval], faults: Faults) -> None:
    """The aggregate may hold an earlier run's score, but one that some job reported."""
    reported: dict[tuple[Identity, str], list[Any]] = defaultdict(list)
    for row in (row for run in runs for row in run.evals):
        reported[row.identity, row.task] += row.raw.values()
    collected: dict[tuple[Identity, str], list[float]] = defaultdict(list)
    for row in aggregated:
        collected[row.identity, row.task].append(row.score)
    for identity, task in reported.keys() & collected.keys():
        if not any(score in reported[identity, task] for score in collected[identity, task]):
            evidence = f"{identity} {task}: no job reported the score in eval_results_all"
            faults.add(fault.COPIES_DISAGREE, evidence)


def _as_collected(row: Eval) -> tuple[Identity, str]:
    return row.identity.coarse(), row.task
