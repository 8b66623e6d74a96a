"""The labels that upstream's sweep acts on."""

USUAL_LABEL = "full-sweep-enabled"
EVALS_ONLY_LABEL = "evals-only"
SHORT_RUN_LABEL = "agentx-fast"
RECOVERY_LABEL = "full-sweep-fail-fast"
SWEEP_LABELS = frozenset(
    {
        "full-sweep-enabled",
        "full-sweep-fail-fast",
        "non-canary-full-sweep-enabled",
        "full-sweep-fail-fast-no-canary",
        "sweep-enabled",
    }
)
FORBID_REUSE = frozenset({EVALS_ONLY_LABEL, SHORT_RUN_LABEL})
MODIFIERS = FORBID_REUSE | {"all-evals"}
QUEUE_LABELS = frozenset(
    {"skip_queue", "ci-patchwork", "engine-patch", "ci-patchwork-waived", "ci-checklist-complete"}
)
SCHEDULING_LABELS = frozenset({"evals-last", "low-priority"})
WATCHED_LABELS = SWEEP_LABELS | MODIFIERS | QUEUE_LABELS | SCHEDULING_LABELS  # in any generation
