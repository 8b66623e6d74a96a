"""Only `reingest/upstream/` has the names of upstream, so that a rename changes one package."""

import ast
from pathlib import Path

from reingest.sandbox.upstream.mixes import MIXES

PROJECT = Path(__file__).parents[3]
# The sandbox has its own copy, and the findings have ids such as `append-only`.
EXEMPT_PACKAGES = ("upstream", "sandbox", "findings")
UPSTREAM_NAMES = {
    *(label for mix in MIXES for label in mix.watched_labels),
    *("check-changelog", "reuse-sweep-gate", "trigger-ingest", "trigger-agentic-ingest"),
    *("Resolve reused sweep", "Require sweep reuse", "Trigger database ingest"),
    *("Extract changelog metadata", "Upload changelog artifact", "changelog-metadata"),
    *("ingest-results", "ingest-agentic-results", "publish-video-results", "database-target"),
    *("source-run-id", "source-run-attempt", "merge-run-id", "selection_artifact_id"),
    *("original-merge-sha", "generate-cli-command", "Reuse-Run-Id", "Reuse-Head-Sha"),
    *("config-keys", "pr-link", "scenario-type", "append-only", "no-evals", "retired"),
}


def test_no_other_package_has_an_upstream_name_as_a_string():
    paths = [
        path for root in ("flows", "tasks", "reingest") for path in (PROJECT / root).rglob("*.py")
    ]
    literals = [
        (str(path.relative_to(PROJECT)), node.value)
        for path in paths
        if path.relative_to(PROJECT).parts[1] not in EXEMPT_PACKAGES
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and node.value in UPSTREAM_NAMES
    ]
    assert paths
    assert literals == []
