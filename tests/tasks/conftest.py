import pytest

from reingest.services import Services
from reingest.settings import Credentials, Settings
from tests.tasks.probes import flow_of


@pytest.fixture
def run(run_flow, tmp_path):
    """Runs a function of the services as a flow."""

    def run(work, **settings):
        chosen = Settings(**{"patience": 0.001, "poll_seconds": 0.05, **settings})
        services = Services(chosen, Credentials(token="ghp_probe"), home=tmp_path)
        return run_flow(services, flow_of(work))

    return run
