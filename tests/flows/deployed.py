"""Deployments on the shared server, whose runs this process carries out when a test says so."""

import re
from contextlib import contextmanager, suppress

from prefect.blocks.notifications import SlackWebhook
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import Pause
from prefect.flow_engine import run_flow
from prefect.states import Scheduled

from blocks import configuration
from flows.recover import recover
from flows.scan import scan
from reingest.sandbox.server import Sandbox
from tasks.runtime import approval, deployments
from tasks.runtime.session import flush_logs_and_events
from tests.webhook import webhook

FLOWS = ("recover", "scan", "snapshot", "snapshot-follow-up")


class Deployed:
    def __init__(self, client, box, chat, home):
        self.home = home
        self.client, self.box, self.world, self.chat = client, box, box.world, chat

    def start(self, flow, **parameters):
        deployment = deployments.deployment_of(flow)
        return self.client.create_flow_run_from_deployment(deployment.id, parameters=parameters)

    def scan(self, **parameters):
        """Returns how each incident's recovery stands on the scan's page, by merge."""
        run = self.start("scan", **parameters)
        self.last_scan = self.carry_out(scan, run)
        self.incidents_page = self.pages(run).get("incidents", "")
        rows = re.findall(r"^\| \[(.*?)\].* \| .* \| (.*) \| .* \|$", self.incidents_page, re.M)
        return {merge: re.sub(r"\[(.*?)\]\(.*?\)", r"\1", recovery) for merge, recovery in rows}

    def work(self):
        """Carries out the recoveries that are due, and returns the states of all."""
        for run in self.recoveries():
            if run.state.is_scheduled():
                self.carry_out(recover, run)
        return [run.state.name for run in self.recoveries()]

    def answer(self, approved=True, accepted=(), admin=False):
        for run in self.recoveries():
            if run.state.is_paused():
                approval.answer(run, approved=approved, accepted=accepted, admin=admin)
        return self.work()

    def rerun_the_source(self):
        with self.world.offstage():
            self.world.rerun(self.world.incident.source)
            self.world.settle()

    def recoveries(self):
        ours = deployments.deployment_of("recover").id
        runs = self.client.read_flow_runs(sort=FlowRunSort.EXPECTED_START_TIME_DESC)
        return sorted((run for run in runs if run.deployment_id == ours), key=lambda r: r.created)

    def pages(self, run):
        only = {"artifacts": {"flow_run_id": {"any_": [str(run.id)]}}}
        pages = self.client.request("POST", "/artifacts/filter", json=only).json()
        return {page["key"]: page["data"] for page in pages}

    def carry_out(self, flow, run):
        """Returns the run as it is afterwards."""
        with suppress(Pause):
            run_flow(flow, self.client.read_flow_run(run.id), run.parameters, return_type="state")
        return self.client.read_flow_run(run.id)

    def scheduled(self, flow, count):
        """Has the server make the next runs of the flow's schedule, and makes them due."""
        path = f"/deployments/{deployments.deployment_of(flow).id}/schedule"
        self.client.request("POST", path, json={"min_runs": count, "max_runs": count})
        runs = deployments.runs([flow], state={"type": {"any_": ["SCHEDULED"]}})
        for run in runs:
            self.client.set_flow_run_state(run.id, Scheduled(), force=True)
        return runs

    def store(self, **values):
        """Saves values in the settings block as the UI does, without a check."""
        if not configuration.stored_values():
            configuration.ReingestSettings().save("default")
        block = self.client.read_block_document_by_name("default", "reingest-settings")
        self.client.request("PATCH", f"/block_documents/{block.id}", json={"data": values})


@contextmanager
def deployed(client, story, monkeypatch, home):
    with Sandbox.open(story) as box, webhook() as chat:
        SlackWebhook(url=chat.url).save("on-call")
        more = {"REINGEST_HOME": str(home), "REINGEST_NOTIFY": "slack-webhook/on-call"}
        for name, value in (box.env | more).items():
            monkeypatch.setenv(name, value)
        flows = [each for each in deployments.defined() if each.flow_name in FLOWS]
        ids = [each.apply() for each in flows]
        try:
            _forget_runs(client)
            yield Deployed(client, box, chat, home)
        finally:
            flush_logs_and_events()
            for id in ids:
                client.delete_deployment(id)


def _forget_runs(client):
    """Stories repeat their SHAs, so another test's runs would count as this one's."""
    while runs := client.read_flow_runs():
        for run in runs:
            client.delete_flow_run(run.id)
