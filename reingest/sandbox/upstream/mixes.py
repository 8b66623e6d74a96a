"""The sets of rules that upstream has gone through. P: push-sweep, M: merge-ingest."""

from dataclasses import dataclass, replace
from typing import Literal

from reingest.sandbox.github.store import Store

# split: a workflow per event type. mid: one, which leaves a receipt. new: and it calls back.
AppVersion = Literal["split", "mid", "new"]

NESTED_ROOT = "inferencex-e2e/"
CHANGELOG = "perf-changelog.yaml"
FULL_SWEEP = ("full-sweep-enabled", "non-canary-full-sweep-enabled", "full-sweep-fail-fast")
FORBID_REUSE = ("evals-only", "agentx-fast")
QUEUE_LABELS = (
    "skip_queue",
    "ci-patchwork",
    "engine-patch",
    "ci-patchwork-waived",
    "ci-checklist-complete",
)


@dataclass(frozen=True)
class Mix:
    name: str
    app_version: AppVersion = "split"
    push_sweep: bool = True
    root: str = ""  # the directory of the changelog and the configs
    skip_marker_on_main: bool = False
    needs_label: bool = True
    needs_carrier: bool = True
    # The gate checks the source, a bot reacts to commands, and /use is understood.
    validates_pins: bool = False
    judges_by_permission: bool = False
    # Retired, foreign and video entries are known, and the app's outcome is posted on the PR.
    reports_ingests: bool = False
    plans_stacks: bool = False
    # recover-reused-ingest.yml takes `original-merge-sha`, and plans that merge again.
    replans_merges: bool = False
    # The merge publishes the run and attempt in the squash commit's trailers, and reads no comment.
    pins_by_trailers: bool = False
    # A GPU job's name holds its priority, which a file of the tree configures.
    scores_jobs: bool = True
    has_low_priority_label: bool = False
    has_background_input: bool = False  # in e2e-tests.yml, in place of `klaud-run`

    @property
    def changelog(self) -> str:
        return self.root + CHANGELOG

    @property
    def full_sweep_labels(self) -> set[str]:
        return {*FULL_SWEEP, *(["full-sweep-fail-fast-no-canary"] if self.push_sweep else [])}

    @property
    def sweep_labels(self) -> set[str]:
        return self.full_sweep_labels | ({"sweep-enabled"} if self.push_sweep else set())

    @property
    def watched_labels(self) -> set[str]:
        others = QUEUE_LABELS if self.push_sweep else ["evals-last"] * self.reports_ingests
        low_priority = ["low-priority"] * self.has_low_priority_label
        return self.sweep_labels | {"all-evals", *FORBID_REUSE, *others, *low_priority}


P1 = Mix("P1")
P0 = replace(P1, name="P0", skip_marker_on_main=True)
P2 = replace(P1, name="P2", app_version="mid", needs_label=False, validates_pins=True)
M1 = replace(P2, name="M1", push_sweep=False, root=NESTED_ROOT)
M2 = replace(
    M1,
    name="M2",
    app_version="new",
    needs_carrier=False,
    judges_by_permission=True,
    reports_ingests=True,
    plans_stacks=True,
)
M3 = replace(
    M2,
    name="M3",
    replans_merges=True,
    pins_by_trailers=True,
    scores_jobs=False,
    has_low_priority_label=True,
    has_background_input=True,
)
MIXES = (P0, P1, P2, M1, M2, M3)


def detect_mix(store: Store, sha: str) -> Mix:
    """Return the rules under which the model plays the tree of `sha`, a commit of InferenceX."""

    def read_workflow(name: str) -> bytes:
        return store.read(sha, f".github/workflows/{name}.yml") or b""

    root = NESTED_ROOT if store.read(sha, NESTED_ROOT + CHANGELOG) else ""
    lookup_paths = (f"{root}infx/workflows/reuse.py", "utils/find_reusable_sweep_run.py")
    lookup = b"".join(store.read(sha, path) or b"" for path in lookup_paths)
    validates_pins = bool(read_workflow("reuse-sweep-comment"))
    reports_ingests = bool(read_workflow("ingest-results-callback"))
    return Mix(
        name=sha[:10],
        app_version="new" if reports_ingests else "mid" if validates_pins else "split",
        push_sweep=not read_workflow("merge-ingest"),
        root=root,
        skip_marker_on_main=b"head_commit.message, '[skip-sweep]'" in read_workflow("run-sweep"),
        needs_label=b"--full-sweep-label" in lookup,
        needs_carrier=b"is not in PR #" in lookup,
        validates_pins=validates_pins,
        judges_by_permission=b"/collaborators/" in lookup,
        reports_ingests=reports_ingests,
        plans_stacks=bool(store.read(sha, f"{root}infx/workflows/stack_base.py")),
        replans_merges=b"original-merge-sha" in read_workflow("recover-reused-ingest"),
        pins_by_trailers=b"Reuse-Run-Id" in lookup,
        scores_jobs=bool(store.read(sha, f"{root}configs/ci-priority.yaml")),
        has_low_priority_label=b"low-priority" in read_workflow("run-sweep"),
        has_background_input=b"inputs.background" in read_workflow("e2e-tests"),
    )
