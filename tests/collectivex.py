"""A sandbox with CollectiveX results, a database, and an operator who ingests them.

PYTEST_DONT_REWRITE: tests import this plugin before they name it.
"""

import json
import re
import sqlite3
from contextlib import ExitStack, closing
from datetime import timedelta

import psycopg
import pytest
from pygit2.enums import ObjectType

from flows.collectivex import ingest
from reingest.collectivex.access import Access, sqlite_file
from reingest.collectivex.commits import RUN_ID_LIMIT
from reingest.collectivex.notices import INGEST
from reingest.collectivex.request import CollectivexRequest
from reingest.collectivex.store import Store
from reingest.consent import Answer, Consent
from reingest.host import Host
from reingest.notices import notifying_of_failure
from reingest.sandbox.clock import START, VirtualClock
from reingest.sandbox.server import Sandbox
from reingest.sandbox.stories.collectivex import (
    cases_file,
    commit_results,
    ep_case,
    measure,
    path_of,
    swap_case,
)
from reingest.services import Services
from reingest.settings import configure, from_environment, validated

pytest_plugins = ["tests.postgres"]

MORI, SWAP, NCCL = ep_case("mi300x", "mori"), swap_case("mi300x"), ep_case("b200", "nccl")
CASES = {"cases.json": cases_file(MORI, SWAP, NCCL)}
BEGINNING = START - timedelta(days=1)
FIRST_ID = int(BEGINNING.timestamp())


def measured(*entries, day=1):
    return {path_of(entry): measure(entry, day) for entry in entries}


def ids_of(report):
    return [finding.id for finding in report.findings]


def statuses(report):
    return [fate.status for fate in report.results.values()]


def dated_beyond_the_ids(store, sha):
    """A copy of the commit. libgit2 would cut such a time to 32 bits when it writes one."""
    raw = re.sub(rb"> \d+ ", b"> %d " % RUN_ID_LIMIT, store.get(sha).read_raw())
    return str(store.repo.odb.write(ObjectType.COMMIT, raw))


class Listener(Host):
    def __init__(self):
        self.notices, self.pages = [], []
        self.before_task = {}

    def run_task(self, name, work):
        self.before_task.pop(name, lambda: None)()
        return work()

    def notify(self, notice):
        self.notices.append(notice)

    def show(self, key, markdown):
        self.pages.append(markdown)


class Desk:
    def __init__(self, box, home, url):
        self.box, self.world, self.home = box, box.world, home
        self.env = box.env | ({"REINGEST_COLLECTIVEX_DATABASE_URL": url} if url else {})
        self.url = self.env["REINGEST_COLLECTIVEX_DATABASE_URL"]
        self.host, self.variables, self.asked = Listener(), {}, []
        self._commits = 0

    def commit(self, files, second=None):
        """The commit's time, and so its run id, is FIRST_ID + `second`: 0, 100, 200 and so on."""
        second = 100 * self._commits if second is None else second
        self._commits += 1
        return commit_results(self.world, files, at=BEGINNING + timedelta(seconds=second))

    def rewind(self, sha):
        self.world.store.point("refs/heads/main", sha)

    def services(self):
        clock = self.world.timeline.clock
        return Services(*configure({}, self.env, {}), host=self.host, clock=clock, home=self.home)

    def run(self, answer=True, **request):
        def confirm(removals):
            self.asked.append([removal.run.run_id - FIRST_ID for removal in removals])
            given = answer() if callable(answer) else answer
            return None if given is None else Answer(given)

        access = validated(Access, from_environment(Access, self.env))
        consent = Consent(accept=frozenset(request.get("accept", ())), ask=confirm)
        with self.services() as services, ExitStack() as scheduled:
            if request.get("new"):  # as a deployment's run; a command's errors go to its terminal
                scheduled.enter_context(notifying_of_failure(services, INGEST))
            return ingest(services, CollectivexRequest(**request), access, self.variables, consent)

    def sql(self, statement, *values):
        if file := sqlite_file(self.url):
            connection, statement = sqlite3.connect(file), statement.replace("%s", "?")
        else:
            connection = psycopg.connect(self.url)
        with closing(connection):
            cursor = connection.execute(statement, values)
            rows = cursor.fetchall() if cursor.description else []
            connection.commit()
        return rows

    def stored(self):
        """Run ids, less FIRST_ID."""
        return [id - FIRST_ID for (id,) in self.sql("select run_id from cx_runs order by 1")]

    def documents(self, second):
        query = "select cast(doc as text) from cx_run_docs where run_id = %s order by id"
        return [json.loads(text) for (text,) in self.sql(query, FIRST_ID + second)]

    def rows(self, *tables):
        names = ("cx_runs", "cx_run_docs", *tables)
        return {name: self.sql(f"select * from {name} order by 1") for name in names}

    def upload(self, second, *documents):
        """What the app's own uploader writes."""
        with Store.open(self.url):
            pass
        summary = json.dumps({"requested_cases": 3, "measured_cases": 1})
        self.sql(
            "insert into cx_runs (run_id, run_attempt, version, generated_at, source_sha, matrix, "
            "summary) values (%s, 1, 1, '2026-11-30 12:00:00', %s, '{}', %s)",
            *(FIRST_ID + second, "c0de" * 10, summary),
        )
        for document in documents:
            insert = "insert into cx_run_docs (run_id, run_attempt, doc) values (%s, 1, %s)"
            self.sql(insert, FIRST_ID + second, json.dumps(document))

    @property
    def purges(self):
        return self.box.ledger()["cache_purges"]


@pytest.fixture
def open_desk(tmp_path):
    def begin(world):
        tree = world.store.edit(None, {"README.md": "Benchmarks\n"})
        first = world.store.commit(tree, [], "Begin\n", "maintainer", BEGINNING)
        world.store.point("refs/heads/main", first)

    with Sandbox.open(begin, VirtualClock()) as box:
        yield lambda url=None: Desk(box, tmp_path / "home", url)


@pytest.fixture
def desk(open_desk):
    return open_desk()


@pytest.fixture
def postgres_desk(open_desk, postgres_url):
    return open_desk(postgres_url)


@pytest.fixture(params=["desk", pytest.param("postgres_desk", marks=pytest.mark.slow)])
def any_desk(request):
    return request.getfixturevalue(request.param)
