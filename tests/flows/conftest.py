from contextlib import ExitStack

import pytest

from tests.flows.deployed import deployed


@pytest.fixture
def deploy(prefect_server, monkeypatch, tmp_path):
    with ExitStack() as stack:
        yield lambda story: stack.enter_context(
            deployed(prefect_server, story, monkeypatch, tmp_path)
        )
