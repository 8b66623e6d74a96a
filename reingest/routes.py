"""The ways in which a lost ingest is repaired."""

from enum import StrEnum


class Route(StrEnum):
    """Cheapest first. The first two keep the date of the original merge."""

    RERUN_APP = "rerun-app"
    REDISPATCH = "redispatch"
    RECOVERY_WORKFLOW = "recovery-workflow"
    RECOVERY_PR = "recovery-pr"

    @property
    def reuses_merge_run(self) -> bool:
        return self in (Route.RERUN_APP, Route.REDISPATCH)
