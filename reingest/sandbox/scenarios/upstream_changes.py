"""Changes to upstream's workflows that no conformance check has verified."""

from reingest.sandbox.scenario import Scenario
from reingest.sandbox.scenarios.recovery import recent_loss
from reingest.sandbox.upstream.edits import Edit
from reingest.sandbox.world import World

MERGE_WORKFLOW_PATH = ".github/workflows/merge-ingest.yml"


def upstream_changed(world: World) -> None:
    """An ingest was lost, and upstream has since changed its merge workflow."""
    recent_loss(world)
    world.at(hours_ago=2)
    world.merge(world.propose("Publish from a protected environment", _edit_merge_workflow))


def _edit_merge_workflow(edit: Edit) -> None:
    edit.write(MERGE_WORKFLOW_PATH, edit.read(MERGE_WORKFLOW_PATH) + "env: {TARGET: protected}\n")


SCENARIOS = [Scenario.of(upstream_changed)]
