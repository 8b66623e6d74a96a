"""CollectiveX: checking a folder, and a backfill into a throw-away PostgreSQL."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

from benchmarks.inputs import pack
from benchmarks.measuring import REINGEST, Costs, Operator, expect, scratch, typical
from benchmarks.tables import growth_table, megabytes
from reingest.collectivex.commits import files_at
from reingest.sandbox.server import Sandbox
from reingest.sandbox.stories.collectivex import (
    cases_file,
    commit_results,
    ep_case,
    measure,
    path_of,
)
from reingest.sandbox.wire import Json
from reingest.sandbox.world import World
from tests.postgres import find_binaries, running_postgres

FILES, COMMITS, CHANGED_PER_COMMIT = 40, 20, 3
POOLS = 8
LADDER = tuple(range(16, 16 * 50, 16))  # as many rows as make a file of 50 KB
UPSTREAM_PAGE = 100


def report(seed: int) -> str:
    (usual, _), (tenfold, comparison) = _measure(1, seed), _measure(10, seed)
    return f"{growth_table(usual, tenfold)}\n\n{comparison}"


def _measure(factor: int, seed: int) -> tuple[Costs, str]:
    entries = [ep_case(f"pool{n % POOLS}", f"backend{n}", LADDER) for n in range(FILES * factor)]
    files = {"cases.json": cases_file(*entries)} | {path_of(e): measure(e, 0) for e in entries}
    dice, shas = Random(seed), []

    def story(world: World) -> None:
        world.found()
        shas.append(commit_results(world, files))
        for day in range(1, COMMITS * factor):
            changed = dice.sample(entries, CHANGED_PER_COMMIT)
            shas.append(commit_results(world, {path_of(e): measure(e, day) for e in changed}))
        pack(world)

    with Sandbox.open(story) as box, scratch() as folder, _database() as (store, settings):
        operator = Operator(box, folder / "home", settings)
        backfill = operator.run("collectivex", "--backfill", "--json")
        statuses = [commit["status"] for commit in backfill.document["commits"]]
        expect(statuses, ["stored"] * len(shas), "the commits")
        costs = {
            "`check collectivex`": typical(REINGEST, "check", "collectivex", _save(files, folder)),
            f"`collectivex --backfill`, into {store}": backfill,
            "`collectivex --new`, nothing new": operator.run("collectivex", "--new"),
        }
        return costs, _by_the_apps_method(box.world, shas)


@contextmanager
def _database() -> Iterator[tuple[str, dict[str, str]]]:
    if binaries := find_binaries():
        with running_postgres(binaries) as server:
            yield "PostgreSQL", {"REINGEST_COLLECTIVEX_DATABASE_URL": server.fresh_database()}
    else:
        yield "SQLite", {}


def _save(files: dict[str, Json], folder: Path) -> Path:
    for name, document in files.items():
        path = folder / "results" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(document))
    return folder / "results"


def _by_the_apps_method(world: World, shas: list[str]) -> str:
    """It reads the pages of the log, a tree for each commit, and each distinct file."""
    files = (file for sha in shas for file in files_at(world.store.repo, sha) or ())
    blobs = {file.blob: file.size for file in files}
    requests = len(shas) // UPSTREAM_PAGE + 1 + len(shas)
    return (
        f"Counted from the larger history, the app's own method takes {requests} API requests and "
        f"{len(blobs)} downloads, of {megabytes(sum(blobs.values()))} MB before any compression."
    )
