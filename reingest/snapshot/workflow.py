"""The inputs that dispatch a snapshot, checked against the workflow file at its commit."""

from collections.abc import Mapping
from typing import Any

from reingest.documents.workflow import find_trigger
from reingest.documents.yaml import load_yaml
from reingest.findings import Finding, Halt, Outcome
from reingest.findings.snapshot import PRIORITY_NOT_LOWERED, WORKFLOW_UNRECOGNISED
from reingest.git.history import read_file
from reingest.settings import Settings
from reingest.snapshot.batch import Batch
from reingest.snapshot.commands import format_manual_dispatch_command
from reingest.upstream.e2e_workflow import (
    GENERATOR_COMMAND_INPUT,
    LOW_PRIORITY_INPUTS,
    REF_INPUT,
    RUN_NAME_INPUT,
    build_generator_command,
)
from reingest.upstream.matrix.configs import MASTER_FILES
from reingest.upstream.rules import WORKFLOWS


def dispatch_inputs(batch: Batch, workflow: str) -> dict[str, str]:
    """Returns the inputs that start the batch. It stops at a workflow that it does not know."""
    path = f"{WORKFLOWS}/{workflow}"
    document = load_yaml(read_file(batch.commit, path) or b"", path)
    declared = _get_mapping(find_trigger(document, "workflow_dispatch"), "inputs")
    inputs = {
        GENERATOR_COMMAND_INPUT: build_generator_command(batch.keys, _list_config_paths(batch)),
        RUN_NAME_INPUT: str(batch.label),
        REF_INPUT: str(batch.commit.id),
    }
    inputs |= {name: value for name, value in LOW_PRIORITY_INPUTS.items() if name in declared}
    problems = [f"it has no dispatch input {name}" for name in inputs if name not in declared]
    problems += [
        f"it requires the input {name}"
        for name in declared
        if name not in inputs and _is_required(_get_mapping(declared, name))
    ]
    if not problems and f"inputs.{RUN_NAME_INPUT}" not in str(document.get("run-name")):
        problems.append(
            f"its run-name leaves out {RUN_NAME_INPUT}, so the run could not be found again"
        )
    if problems:
        message = f"{path} is missing, or is not the workflow that reingest knows."
        raise Halt(Outcome.STOPPED, WORKFLOW_UNRECOGNISED(message, problems))
    return inputs


def check_low_priority(inputs: Mapping[str, str], settings: Settings) -> list[Finding]:
    """Return a stop if `inputs` do not lower the snapshot's priority in the GPU queue."""
    if inputs.keys() & LOW_PRIORITY_INPUTS:
        return []
    message = (
        f"{settings.e2e_workflow} declares none of the inputs {', '.join(LOW_PRIORITY_INPUTS)}, "
        "so the snapshot would delay PR sweeps."
    )
    remedy = (
        "Add the input that now lowers the priority, if there is one, and dispatch it yourself: "
        f"`{format_manual_dispatch_command(inputs, settings)}`. "
        "reingest then follows that run as a snapshot."
    )
    return [PRIORITY_NOT_LOWERED(message, remedy=remedy)]


def _list_config_paths(batch: Batch) -> list[str]:
    """Return the paths of the master configs, relative to the benchmark project's root."""
    directory = batch.configs.folder.removeprefix(batch.configs.root)
    return [f"{directory}/{name}" for name in reversed(MASTER_FILES)]


def _get_mapping(parent: Any, name: object) -> dict[Any, Any]:
    child = parent.get(name) if isinstance(parent, dict) else None
    return child if isinstance(child, dict) else {}


def _is_required(declaration: dict[Any, Any]) -> bool:
    return bool(declaration.get("required")) and "default" not in declaration
