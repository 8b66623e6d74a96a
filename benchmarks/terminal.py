"""Every command, typed at a terminal."""

import zipfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from benchmarks.inputs import TENFOLD, USUAL, Repository, Size, pack
from benchmarks.measuring import REINGEST, Costs, Operator, expect, scratch, typical
from benchmarks.tables import growth_table
from reingest.results.artifacts import needs_download
from reingest.sandbox.github.runs import Run
from reingest.sandbox.server import Sandbox
from reingest.sandbox.world import Incident, World

LATENCY_MS = 100
EXIT_STOPPED = 3


def report(seed: int) -> str:
    return growth_table(_measure(USUAL, seed), _measure(TENFOLD, seed))


def _measure(size: Size, seed: int) -> Costs:
    repositories = []

    def story(world: World) -> None:
        repositories.append(Repository.found(world, size, seed))
        repositories[0].lose_an_ingest()
        pack(world)

    with Sandbox.open(story) as box, scratch() as folder:
        [repository], operator = repositories, Operator(box, folder / "home")
        box.world.sweep_seconds = 0
        return {
            **_checks(repository, box.world.incident, folder / "artifacts"),
            **_recovery(operator),
            **_open_pull_request(operator, repository),
            **_snapshot(operator, repository),
        }


def _checks(repository: Repository, incident: Incident, folder: Path) -> Costs:
    unpack_artifacts(incident.source, folder)
    git, merge, keys = ("--git", repository.world.store.path), incident.merge, repository.swept
    commits = ("--base", f"{merge}^", "--source", incident.source.event.sha, "--head", merge)
    checks = {
        "`check scope`": ("scope", *git, merge),
        "`check matrix`": ("matrix", *git, *keys),
        "`check matrix '*'`": ("matrix", *git, "*"),
        "`check drift`": ("drift", *git, *commits, *keys),
        "`check curves`": ("curves", *git, merge),
        "`check artifacts`": ("artifacts", folder),
    }
    return {name: typical(REINGEST, "check", *words) for name, words in checks.items()}


def _recovery(operator: Operator) -> Costs:
    box, target = operator.box, operator.box.target
    costs = {
        "`plan`, empty cache": operator.run("plan", target),
        "`plan`": operator.typical("plan", target),
    }
    box.latency_ms = LATENCY_MS
    costs[f"`plan`, {LATENCY_MS} ms latency"] = operator.typical("plan", target)
    box.latency_ms = 0
    costs["`recover`, until it asks"] = operator.until_it_asks("recover", target)
    costs["`plan --all`"] = operator.run("plan", "--all")
    costs["`abandon`, nothing open"] = operator.run("abandon", target)
    newcomer = replace(operator, home=operator.home.with_name("new-home"))
    costs["`recover`, empty cache and database"] = newcomer.run("recover", target, "--yes")
    ledger = box.ledger()
    expect(ledger["rows_published"], ledger["rows_expected"], "rows published")
    costs["`doctor`"] = newcomer.run("doctor")
    costs["`status`"] = newcomer.run("status")
    withdraw = ("withdraw", target, "--reason", "A benchmark")
    costs["`withdraw`, until it asks"] = newcomer.until_it_asks(*withdraw)
    return costs


def _open_pull_request(operator: Operator, repository: Repository) -> Costs:
    pull = repository.world.open_pr(*repository.swept)
    sweep = repository.world.sweep(pull)
    return {
        "`preflight`, new sweep": operator.run("preflight", pull.url, exits=EXIT_STOPPED),
        "`report`": operator.run("report", sweep.url),
    }


def _snapshot(operator: Operator, repository: Repository) -> Costs:
    operator = replace(operator, settings=snapshot_settings(repository))
    return {
        "`snapshot --dry-run`": operator.run("snapshot", "--dry-run"),
        "`snapshot`, until it asks": operator.until_it_asks("snapshot"),
        "`snapshot`": operator.run("snapshot", "--yes"),
    }


def snapshot_settings(repository: Repository) -> dict[str, str]:
    return {
        "REINGEST_SNAPSHOT_KEYS": " ".join(repository.swept),
        "REINGEST_SNAPSHOT_MAX_JOBS": "10000",
    }


def unpack_artifacts(run: Run, folder: Path) -> None:
    """As `gh run download` leaves them, with logs and traces as empty folders."""
    for artifact in run.artifacts:
        (folder / artifact.name).mkdir(parents=True)
        if needs_download(artifact.name):
            zipfile.ZipFile(BytesIO(artifact.archive)).extractall(folder / artifact.name)
