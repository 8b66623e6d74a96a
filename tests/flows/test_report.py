import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow


@pytest.fixture
def served(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    command = [Path(sys.executable).with_name("reingest"), "serve", "--json", "--port", "0"]
    env = {**os.environ, "REINGEST_HOME": str(tmp_path)}
    with subprocess.Popen(
        [*command, "--sandbox", "sweep-report"], env=env, stdout=subprocess.PIPE
    ) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.terminate()


def run_the_deployment(api, **parameters):
    deployment = api.get("/deployments/name/report/on-demand").json()["id"]
    run = api.post(f"/deployments/{deployment}/create_flow_run", json={"parameters": parameters})
    deadline = time.monotonic() + 180
    while not run.json()["end_time"] and time.monotonic() < deadline:
        time.sleep(0.5)
        run = api.get(f"/flow_runs/{run.json()['id']}")
    return run.json()


def test_the_deployments_plots_render_in_prefects_ui(served, tmp_path):
    login = tuple(served["password"].split(":"))
    with httpx.Client(base_url=f"{served['url']}/api", auth=login, timeout=60) as api:
        run = run_the_deployment(api, run=served["sandbox"]["target"])
        assert run["state_name"] == "Reported"
        own = {"artifacts": {"flow_run_id": {"any_": [run["id"]]}}}
        [artifact] = api.post("/artifacts/filter", json=own).json()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1500})
        page.goto(f"{served['url']}/v2/artifacts/artifact/{artifact['id']}")
        page.locator("input[type=password]").fill(served["password"])
        page.keyboard.press("Enter")
        plots = page.get_by_alt_text("Throughput against interactivity")
        expect(plots).to_have_count(5, timeout=60_000)
        for plot in plots.all():
            expect(plot).to_have_js_property("naturalWidth", 640)
        page.screenshot(path=tmp_path / "report.png")
