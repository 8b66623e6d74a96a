"""A throw-away PostgreSQL on loopback. A test module asks for it with:

pytest_plugins = ["tests.postgres"]
"""

import itertools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

SECONDS_TO_START = 60


class Postgres:
    def __init__(self, port, password):
        self.port = port
        self.password = password
        self._numbers = itertools.count(1)

    def url(self, database):
        return f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/{database}"

    def fresh_database(self):
        """The URL of a new, empty database."""
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"create database {name}")
        return self.url(name)


def find_binaries():
    on_path = shutil.which("initdb")
    if on_path:
        return Path(on_path).resolve().parent
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


@contextmanager
def running_postgres(binaries):
    # PostgreSQL refuses to run as root, and other users cannot enter pytest's temporary folder.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="reingest-postgres-") as name:
        folder = Path(name)
        server = Postgres(_free_port(), secrets.token_hex(12))
        (folder / "password").write_text(server.password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(folder / "password", user)
        there = {"user": user, "cwd": folder, "stderr": subprocess.STDOUT}
        login = ["--username=tester", "--pwfile=password", "--auth=scram-sha-256"]
        initdb = [binaries / "initdb", "data", "--no-sync", "--no-locale", "-E", "UTF8", *login]
        subprocess.run(initdb, check=True, stdout=subprocess.PIPE, **there)
        serve = [binaries / "postgres", "-D", "data", "-F", "-k", "", "-h", "127.0.0.1"]
        with (folder / "log").open("w") as log:
            process = subprocess.Popen([*serve, "-p", str(server.port)], stdout=log, **there)
        try:
            _wait_until_ready(server, process, folder / "log")
            yield server
        finally:
            process.send_signal(signal.SIGQUIT)  # at once, with no checkpoint
            process.wait()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _wait_until_ready(server, process, log):
    deadline = time.monotonic() + SECONDS_TO_START
    while process.poll() is None and time.monotonic() < deadline:
        try:
            psycopg.connect(server.url("postgres")).close()
            return
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")


@pytest.fixture(scope="session")
def postgres():
    binaries = find_binaries()
    if binaries is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("PostgreSQL is not installed: no initdb on PATH or in /usr/lib/postgresql")
    with running_postgres(binaries) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.fresh_database()
