from prefect.settings import PREFECT_API_URL, temporary_settings

from reingest.sandbox.wire import json_response
from tasks.runtime import deployments, health
from tests.stubs import stub


def test_a_paused_scan_is_noticed(deploy):
    client = deploy("link-only").client
    assert health.scans().id == "not-serving"
    client.pause_deployment(deployments.deployment_of("scan").id)
    assert health.scans().id == "scan-paused"


def test_a_server_without_a_password_is_noticed(prefect_server):
    assert health.password().endswith("asks for a password")
    with (
        stub(json_response("hello")) as server,
        temporary_settings({PREFECT_API_URL: server.url}),
    ):
        assert health.password().id == "server-open"
