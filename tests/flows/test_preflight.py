import pytest

pytestmark = pytest.mark.slow


def test_both_flows_find_the_missing_pin_and_keep_a_page(desk_for, run_flow, prefect_server):
    desk = desk_for("preflight-no-pin")
    result = run_flow(desk.services(), "flows.preflight:preflight", pr=desk.box.target)
    found = run_flow(desk.services(), "flows.preflight:preflight_watch")
    assert (result.outcome, found.at_risk, desk.counted("writes")) == ("stopped", [result], 0)
    assert len(desk.host.notices) == 1
    for key in (f"preflight-pr-{result.pr}", "prs-at-risk"):
        page = prefect_server.request("GET", f"/artifacts/{key}/latest").json()["data"]
        assert f"`{result.comment}`" in page
