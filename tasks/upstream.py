"""Noticing that InferenceX or its app has changed, before an incident depends on it."""

from reingest.diagnosis.differences import find_differences
from reingest.findings import Finding
from reingest.host import Notice
from reingest.services import Services
from tasks.runtime.task import task


@task
def announce_upstream_changes(services: Services) -> list[Finding]:
    """Tells the people on call, once, of each unverified fingerprint and each change to the app."""
    changes = find_differences(services, services.mirror.last_base())
    for change in changes:
        lines = (change.message, *change.evidence, change.remedy)
        services.host.notify(Notice(f"upstream {change.message}", "Upstream has changed", lines))
    return changes
