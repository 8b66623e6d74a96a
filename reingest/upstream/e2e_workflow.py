"""The dispatch inputs of upstream's on-demand sweep, `e2e-tests.yml`, in each of its versions."""

import json
from collections.abc import Collection, Iterable, Sequence

GENERATOR_COMMAND_INPUT = "generate-cli-command"
RUN_NAME_INPUT = "test-name"
REF_INPUT = "ref"
BACKGROUND_INPUT = "background"  # also enables fail-fast, and lets the scheduler preempt the run
LEGACY_BACKGROUND_INPUT = "klaud-run"
LABELS_INPUT = "pr-labels-json"

# A version declares one or two of these. GitHub rejects a dispatch with an undeclared input.
LOW_PRIORITY_INPUTS = {
    BACKGROUND_INPUT: "true",
    LEGACY_BACKGROUND_INPUT: "true",
    LABELS_INPUT: json.dumps(["ci-patchwork"]),
}


def build_generator_command(config_keys: Sequence[str], config_paths: Iterable[str]) -> str:
    """Return the matrix generator's arguments for the throughput jobs of `config_keys`."""
    keys, paths = " ".join(config_keys), " ".join(config_paths)
    return f"test-config --config-keys {keys} --no-evals --config-files {paths}"


def describe_queue(input_names: Collection[str]) -> str:
    """Return how the scheduler treats a run with these inputs, or "" if it only scores the jobs."""
    if BACKGROUND_INPUT in input_names:
        return "behind all other work; may be preempted; a failed job cancels its matrix"
    return "behind every job of a person's" if LEGACY_BACKGROUND_INPUT in input_names else ""
