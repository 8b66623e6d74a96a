"""Ties the commands on GitHub to Prefect's runs. It needs Prefect's server."""

from prefect.runtime import deployment, flow_run

from reingest.recovery.state import Starter
from reingest.scan.answering import answer_commands
from reingest.scan.report import ScanReport
from reingest.services import Services
from tasks.runtime import recovery_runs
from tasks.runtime.deployments import deployment_of
from tasks.runtime.task import task


def starter_of_this_run() -> Starter:
    """Returns who has started the run of the recover flow that calls this."""
    if any(tag.startswith(recovery_runs.FACTS) for tag in flow_run.tags):
        return "scan"
    return "deployment" if deployment.id else "terminal"


@task
def act_on_commands(services: Services, found: ScanReport) -> None:
    """Starts a run for each new approval, and withdraws the questions that have been answered.

    The run reads the approval itself, and holds it to its own plan.
    """
    if not services.settings.post_on_github:
        return
    answers = answer_commands(services, found)
    waiting = [run for run in recovery_runs.suspended() if not run.parameters.get("source")]
    for incident in found.incidents:
        if incident.pr is None:
            continue
        command = answers.approved.get(incident.pr)
        for run in (run for run in waiting if recovery_runs.pr_tag(incident.pr) in run.tags):
            is_scans = bool(recovery_runs.tagged(run, recovery_runs.FACTS))
            if command or (is_scans and incident.pr not in answers.asking):
                recovery_runs.withdraw(run, "The question has been answered on GitHub.")
        if command and all(run.ended_at for run in recovery_runs.history(incident.merge)):
            recovery_runs.start(deployment_of("recover").id, incident, after=f"comment {command}")
            services.host.progress(f"{incident.name} has an approval", incident.url)
