"""Upstream's workflow that dispatches a merge's ingest again, without a PR."""

import re
from dataclasses import dataclass

WORKFLOW_FILE = "recover-reused-ingest.yml"
MERGE_SHA_INPUT = "original-merge-sha"


@dataclass(frozen=True)
class WorkflowInputs:
    """A run's inputs: `source_run`, and either `merge_sha` or `merge_run`."""

    source_run: int
    merge_sha: str = ""  # the run plans this merge again, and is its own merge run
    merge_run: int | None = None  # the run repeats the dispatch of this merge run


def build_inputs(source_run: int, merge_sha: str) -> dict[str, str]:
    return {"source-run-id": str(source_run), MERGE_SHA_INPUT: merge_sha}


def parse_inputs(log: str) -> WorkflowInputs | None:
    """Read the inputs from the first step's variables in `log`. The API does not return them."""

    def find_variable(name: str, pattern: str) -> str:
        variable = re.search(rf"(?m)^ *{name}:(.*)$", log)
        value = variable[1].strip() if variable else ""
        return value if re.fullmatch(pattern, value) else ""

    source_run = find_variable("SOURCE_RUN_ID", "[0-9]{1,19}")
    merge_run = find_variable("MERGE_RUN_ID", "[0-9]{1,19}")
    merge_sha = find_variable("ORIGINAL_MERGE_SHA", "[0-9a-f]{40}")
    if not source_run or bool(merge_run) == bool(merge_sha):
        return None
    return WorkflowInputs(int(source_run), merge_sha, int(merge_run) if merge_run else None)
