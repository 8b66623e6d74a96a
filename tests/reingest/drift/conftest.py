import pytest

from tests.reingest.drift.layouts import NESTED, ROOT, SINGLE
from tests.reingest.drift.story import Story


@pytest.fixture
def root(tmp_path):
    return Story(tmp_path, ROOT, SINGLE)


@pytest.fixture
def nested(tmp_path):
    return Story(tmp_path, NESTED, SINGLE)
