import pytest

from tests.promises.auditor import Auditor
from tests.recoveries import loss


@pytest.fixture
def audited(desk_for):
    """Opens a desk on a story, or on a loss. When the test ends, the promises must have held."""
    auditors = []

    def open_one(story, cause="L1"):
        desk = desk_for(story if isinstance(story, str) or callable(story) else loss(story, cause))
        desk.auditor = Auditor(desk)
        auditors.append(desk.auditor)
        return desk

    yield open_one
    for auditor in auditors:
        auditor.world.settle()
        auditor.check()
