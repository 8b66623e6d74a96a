import gc
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.prefect_server"]

PROJECT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# No test may pick up the developer's own token, settings or Prefect server.
for name in list(os.environ):
    if name.startswith(("REINGEST_", "PREFECT_")) or name in ("GH_TOKEN", "GITHUB_TOKEN"):
        del os.environ[name]


@pytest.fixture(scope="session")
def reference_data():
    """The folder of third-party samples and expected results, which is not part of the project."""
    folder = Path(os.environ.get("REFERENCE_DATA", PROJECT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("REFERENCE_DATA names no folder of reference data")
    return folder


@pytest.fixture(scope="session")
def inferencex_git():
    if not os.environ.get("INFERENCEX_GIT"):
        pytest.skip("INFERENCEX_GIT names no clone of InferenceX with its pull refs")
    return Path(os.environ["INFERENCEX_GIT"])


@pytest.fixture
def reingest(tmp_path):
    """Runs the installed command as a user would."""

    def run(*args, env=None, input=""):
        return subprocess.run(
            [Path(sys.executable).with_name("reingest"), *map(str, args)],
            env={**os.environ, "REINGEST_HOME": str(tmp_path / "home"), **(env or {})},
            input=input,
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run


@pytest.fixture
def desk_for(tmp_path_factory):
    """Opens a sandbox on a scenario's name or a story, and a `Desk` in front of it."""
    from tests.recoveries import open_desk

    with ExitStack() as stack:
        yield lambda story: stack.enter_context(open_desk(story, tmp_path_factory.mktemp("desk")))


def pytest_collection_finish():
    """What is imported by now stays, so the garbage collector need not go through it again."""
    gc.freeze()
    gc.set_threshold(10_000)
