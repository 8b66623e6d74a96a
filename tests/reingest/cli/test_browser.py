"""A shift on call in Prefect's UI, on one server. SCREENSHOTS names a folder for the pictures."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from reingest.consent import Question
from reingest.findings import Finding
from reingest.findings.catalog import kinds_by_id
from tasks.runtime import approval
from tests.processes import LONG, serving
from tests.tasks.probes import eventually

pytestmark = pytest.mark.slow

KEY = "dsr1-fp8-h200-vllm"


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.route(re.compile(r"^(?!http://127\.0\.0\.1:)"), lambda route: route.abort())
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page


class Shift:
    def __init__(self, page, api, pictures):
        self.page, self.api, self.pictures = page, api, pictures

    def picture(self, name):
        self.page.screenshot(path=self.pictures / f"{name}.png", animations="disabled")

    def visit(self, run):
        self.page.goto(f"{self.api.facts['url']}/runs/flow-run/{run['id']}")

    def await_state(self, run, name):
        def now():
            return self.api.get(f"/flow_runs/{run['id']}").json()

        eventually(lambda: now()["state_name"] == name, LONG, pause=0.5)
        return now()

    def open_question(self, subject):
        """Returns the dialog, once the choice and the button are seen to need no scrolling."""
        self.page.get_by_role("button", name="Open menu").first.click()
        self.page.get_by_role("menuitem", name="Resume").click()
        dialog = self.page.get_by_role("dialog")
        dialog.get_by_text(subject, exact=True).wait_for()
        for choice in ("Select Decision", "Resume"):
            expect(dialog.get_by_role("button", name=choice)).to_be_in_viewport(ratio=1)
        return dialog

    def decide(self, decision):
        self.page.get_by_role("button", name="Select Decision").click()
        self.page.get_by_role("option", name=decision).click()
        self.page.get_by_role("button", name="Resume").click()


def test_a_shift_on_call(page, tmp_path):
    (tmp_path / "tasks.py").write_text("raise SystemExit('a stray file was imported')")
    theirs = {"GH_TOKEN": "the-users-own", "REINGEST_HOME": str(tmp_path / "home")}
    with serving("--sandbox", env=theirs, log=tmp_path / "log", cwd=tmp_path) as api:
        shift = Shift(page, api, Path(os.environ.get("SCREENSHOTS", tmp_path)))
        snapshot = api.start("snapshot/saturdays", config_keys=KEY)
        mistake = api.start("snapshot/saturdays", run="7", after="8")
        page.goto(api.facts["url"])
        page.locator("input[type=password]").fill(api.facts["password"])
        page.keyboard.press("Enter")
        look_at_the_blocks(shift)
        first, second, third = api.await_recoveries(*["Suspended"] * 3)

        # Each run is left to work while the browser does the next thing.
        ours = start_a_recovery(shift, first)
        decline_from_the_incidents_page(shift, second)
        approve(shift, ours, in_place_of=first)
        see_a_question_with_stops(shift, third)
        see_the_snapshots_question(shift, snapshot)
        see_the_bad_input(shift, mistake)
        see_the_decline(shift, second)
        see_the_proof(shift, ours)

        ledger = httpx.get(api.facts["sandbox"]["ledger_url"]).json()
        assert (ledger["merges"], ledger["gpu_jobs_started"]) == (1, 0)
        api.process.send_signal(signal.SIGINT)
        assert api.process.wait(LONG) == 0
    assert not Path(api.facts["home"]).exists()
    assert not (tmp_path / "home").exists()


def name_of(run):
    return "PR " + next(tag for tag in run["tags"] if tag.startswith("pr:")).removeprefix("pr:")


def look_at_the_blocks(shift):
    page = shift.page
    page.get_by_role("link", name="Blocks").first.click()
    logo = page.get_by_role("img", name="Reingest Credentials logo")
    expect(logo).to_have_js_property("complete", True)
    assert logo.evaluate("image => image.naturalWidth")
    shift.picture("blocks")
    path = "/block_types/slug/reingest-credentials/block_documents/name/default"
    page.goto(f"{shift.api.facts['url']}/blocks/block/{shift.api.get(path).json()['id']}/edit")
    page.get_by_text("A token for the app's repository").wait_for()
    shift.picture("credentials")
    expect(page.get_by_text('Property is type "None"')).to_have_count(0)
    stored = shift.api.get(path, params={"include_secrets": True}).json()["data"]
    page.get_by_role("button", name="Save").click()
    page.wait_for_url(lambda url: not url.endswith("/edit"))
    assert shift.api.get(path, params={"include_secrets": True}).json()["data"] == stored


def start_a_recovery(shift, like):
    page = shift.page
    page.get_by_role("link", name="Deployments").first.click()
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name="recover"))
    row.get_by_role("link", name="on-demand").click()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Custom run").click()
    expect(page.get_by_text("The PR that lost its ingest")).to_be_visible()
    page.get_by_role("textbox", name="target").fill(like["parameters"]["target"])
    shift.picture("form")
    page.get_by_role("button", name="Submit").click()
    eventually(lambda: len(shift.api.recoveries()) == 4, LONG, pause=0.5)
    return shift.api.recoveries()[-1]


def decline_from_the_incidents_page(shift, run):
    page = shift.page
    page.goto(shift.api.facts["incidents_url"])
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name=name_of(run)))
    row.wait_for()
    shift.picture("incidents")
    for cell in page.get_by_role("cell").all():
        expect(cell).to_be_in_viewport(ratio=1)
    row.get_by_role("link", name="your yes").click()
    page.get_by_text(f"The recovery of {name_of(run)} waits for a yes").first.wait_for()
    shift.picture("suspended")
    shift.open_question(f"The recovery of {name_of(run)}").get_by_label("Your name").fill("Ada")
    shift.decide("decline")


def approve(shift, run, in_place_of):
    run = shift.await_state(run, "Suspended")
    shift.await_state(in_place_of, "Not needed")
    shift.visit(run)
    dialog = shift.open_question(f"The recovery of {name_of(run)}")
    shift.picture("approval")
    dialog.get_by_text("The whole plan").click()
    dialog.get_by_role("heading", name=f"Recovery of {name_of(run)}").wait_for()
    expect(dialog.get_by_role("switch", name="Merge as an admin")).not_to_be_checked()
    shift.decide("approve")


def see_a_question_with_stops(shift, run):
    """No incident here has a stop, so this run is given the dialog of a plan with long ones."""
    ids = ["no-push-run", "drift-changed"]
    stops = [kinds_by_id()[id]("Something is the matter with it. " * 9) for id in ids]
    findings = [*stops, Finding("a-warning", "warn", "Have a look.")]
    question = Question("key", "Two stops", ["A long title. " * 20] * 2, findings, "The plan")
    keys = run["state"]["state_details"]["run_input_keyset"]
    inputs = {
        "description": approval._dialog(question),
        "schema": approval._form(ids, admin=False, may_dismiss=True).model_json_schema(),
    }
    for name, value in inputs.items():
        shift.api.delete(f"/flow_runs/{run['id']}/input/{keys[name]}")
        given = {"key": keys[name], "value": json.dumps(value)}
        shift.api.post(f"/flow_runs/{run['id']}/input", json=given).raise_for_status()
    shift.visit(run)
    dialog = shift.open_question("Two stops")
    shift.picture("stops")
    for id in ids:
        expect(dialog.get_by_text(id, exact=True)).to_be_in_viewport(ratio=1)
        expect(dialog.get_by_role("switch", name=f"Accept {id}")).to_be_in_viewport(ratio=1)


def see_the_snapshots_question(shift, run):
    assert shift.await_state(run, "Suspended")["name"] == f"snapshot config keys {KEY}"
    shift.visit(run)
    dialog = shift.open_question("The overview snapshot")
    shift.picture("snapshot")
    expect(dialog.get_by_text(re.compile(r"It starts \d+ GPU jobs"))).to_be_in_viewport()


def see_the_bad_input(shift, run):
    shift.visit(shift.await_state(run, "Failed"))
    shift.page.get_by_text("drop config_keys and after").first.wait_for()
    shift.picture("bad-input")
    expect(shift.page.get_by_text("Traceback")).to_have_count(0)


def see_the_decline(shift, run):
    assert shift.await_state(run, "Declined")["state_type"] == "CANCELLED"
    shift.visit(run)
    expect(shift.page.get_by_text("Declined by Ada")).to_have_count(1)
    shift.picture("declined")


def see_the_proof(shift, run):
    page = shift.page
    shift.visit(shift.await_state(run, "Recovered"))
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_role("link").filter(has_text="proof").click()
    page.get_by_role("cell", name="8 of 8 benchmark rows are on the dashboard").wait_for()
    expect(page.get_by_role("row", name="Recovery PR").get_by_role("link")).to_be_visible()
    shift.picture("proof")
