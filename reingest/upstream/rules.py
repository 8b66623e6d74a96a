"""Upstream's rules changed one at a time, so each is read from a commit's own tree."""

import re
from dataclasses import dataclass

from reingest.findings import Halt, Outcome
from reingest.findings.merges import UNRECOGNISED_TREE
from reingest.git.history import Commit, entry_at, read_file
from reingest.settings import Settings
from reingest.upstream import recovery_workflow
from reingest.upstream.changelog.entries import PATHS, changelog_path
from reingest.upstream.generations import MERGE_INGEST, PUSH_SWEEP, WorkflowGeneration
from reingest.upstream.pin_mechanisms import (
    COMMENT_PINS,
    RUN_ID_TRAILER,
    TRAILER_PINS,
    PinMechanism,
)

WORKFLOWS = ".github/workflows"
STACK_RULE = "inferencex-e2e/infx/workflows/stack_base.py"
REUSE_LOOKUPS = (
    "inferencex-e2e/infx/workflows/reuse.py",
    "infx/workflows/reuse.py",
    "utils/find_reusable_sweep_run.py",
)


@dataclass(frozen=True)
class Rules:
    generation: WorkflowGeneration
    pin_mechanism: PinMechanism
    changelog: str  # its path
    has_recovery_workflow: bool  # one that plans a merge again
    plans_stacked_prs: bool
    publishing_workflow: str
    needs_label: bool
    needs_carrier: bool
    understands_use: bool
    judges_by_permission: bool
    accepts_fork_runs: bool
    drops_foreign_entries: bool
    reports_back: bool
    wants_disclosure: bool


def detect(commit: Commit, settings: Settings) -> Rules:
    """Raises `Halt` for a tree that is neither generation."""
    changelog = changelog_path(commit)
    if changelog is None:
        raise _unrecognised(commit, f"a changelog at {' or '.join(PATHS)}")
    sweep = read_file(commit, f"{WORKFLOWS}/{settings.sweep_workflow}") or b""
    merge_workflow = read_file(commit, f"{WORKFLOWS}/{settings.merge_workflow}")
    merge_ingest = merge_workflow is not None
    if not merge_ingest and not re.search(rb"(?m)^[ \t]+push:|^on:.*\bpush\b", sweep):
        wanted = f"{settings.merge_workflow}, or a {settings.sweep_workflow} that runs on push"
        raise _unrecognised(commit, f"{wanted}, in {WORKFLOWS}")
    lookup = next(filter(None, (read_file(commit, path) for path in REUSE_LOOKUPS)), b"")
    generation = MERGE_INGEST if merge_ingest else PUSH_SWEEP
    recovery = read_file(commit, f"{WORKFLOWS}/{recovery_workflow.WORKFLOW_FILE}") or b""
    return Rules(
        generation=generation,
        pin_mechanism=TRAILER_PINS if RUN_ID_TRAILER.encode() in lookup else COMMENT_PINS,
        changelog=changelog,
        has_recovery_workflow=recovery_workflow.MERGE_SHA_INPUT.encode() in recovery,
        plans_stacked_prs=entry_at(commit, STACK_RULE) is not None,
        publishing_workflow=generation.get_workflow_file(settings),
        needs_label=b"--full-sweep-label" in lookup,
        needs_carrier=b"is not in PR #" in lookup,
        understands_use=re.search(rb"/use\b", lookup) is not None,
        judges_by_permission=b"/collaborators/" in lookup,
        accepts_fork_runs=b"trusted_external_pr" in lookup,
        drops_foreign_entries=b"--repository" in (merge_workflow or b""),
        reports_back=entry_at(commit, f"{WORKFLOWS}/ingest-results-callback.yml") is not None,
        wants_disclosure=b"AI model disclosure" in (read_file(commit, "CONTRIBUTING.md") or b""),
    )


def detect_for_new_pr(main: Commit, settings: Settings) -> Rules:
    """Detects the rules, and also checks that a recovery PR would work under them."""
    if not any(b"/reuse-sweep-run" in (read_file(main, path) or b"") for path in REUSE_LOOKUPS):
        raise _unrecognised(main, f"/reuse-sweep-run in {' or '.join(REUSE_LOOKUPS)}")
    return detect(main, settings)


def code_owners(commit: Commit) -> list[str]:
    """Lists the owners of `*`, under which the changelog falls."""
    text = (read_file(commit, ".github/CODEOWNERS") or b"").decode("utf-8-sig", "replace")
    lines = re.findall(r"(?m)^\*[ \t]+([^#\n]*)", text)
    return re.findall(r"(?<!\S)@([\w./-]+)", lines[-1]) if lines else []


def _unrecognised(commit: Commit, wanted: str) -> Halt:
    finding = UNRECOGNISED_TREE(
        f"The workflows of commit {str(commit.id)[:10]} are not ones that reingest knows.",
        [f"looked for {wanted}"],
    )
    return Halt(Outcome.STOPPED, finding)
