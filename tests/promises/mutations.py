"""Shows that the tests can fail: takes each rule out of a copy of the project, and runs its tests.

python -m tests.promises.mutations [RULE...]
"""

import ast
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

PROJECT = Path(__file__).parent.parent.parent
COPIED = ("blocks", "flows", "reingest", "tasks", "tests")
TESTS = (
    "tests/reingest/recovery/test_safety.py",
    "tests/reingest/recovery/test_recovery_workflow.py",
    "tests/reingest/git",
    "tests/promises",
)
PASSED, FAILED = 0, 1  # pytest's other exit codes mean that the tests did not run


@dataclass(frozen=True)
class Mutation:
    rule: str
    module: str
    what: str
    change: Callable[[str], str]
    tests: str  # for pytest's -k

    def path_in(self, project):
        return (
            project
            / ("" if self.module.startswith("tasks.") else "reingest")
            / f"{self.module.replace('.', '/')}.py"
        )


def gutted(rule, function, result, tests=""):
    """The function returns `result` and does nothing else."""
    module, _, name = function.rpartition(".")

    def change(source):
        tree = ast.parse(source)
        [found] = (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef) and n.name == name)
        found.body = ast.parse(f"return {result}").body
        return ast.unparse(tree)

    return Mutation(rule, module, name, change, tests or f"test_{rule.lower()}_")


def edited(rule, module, what, old, new, tests=""):
    def change(source):
        before, after = source.split(old)
        return before + new + after

    return Mutation(rule, module, what, change, tests or f"test_{rule.lower()}_")


MUTATIONS = [
    gutted("S1", "ingest.dispatch.refuse_all_but_app_runs", "None"),
    gutted("S2", "recovery.safety.nothing_is_in_flight", "[]"),
    gutted("S2", "recovery.safety.merge_has_a_run", "[]"),
    gutted("S3", "recovery.safety.merge_is_the_prs", "[]"),
    gutted("S4", "sources.source_rules.ended_well_enough", "[]"),
    gutted("S5", "sources.source_rules.tested_the_pr", "[]"),
    gutted("S6", "sources.selection._check_drift", "[]"),
    gutted("S7", "recovery.safety.entries_are_not_repeated", "[]"),
    edited(
        "S7", "merges.ingest_scope", "an unclear scope", 'verdict == "ambiguous"', "verdict is None"
    ),
    gutted("S8", "recovery.safety.entries_can_be_appended", "[]"),
    gutted("S9", "recovery.pull_request.confirm_no_sweep", "True"),
    gutted("S10", "recovery.safety.labels_are_exact", "[]"),
    gutted("S11", "recovery.pull_request.is_done_or_too_late", "None", "label_is_not_tried_again"),
    gutted("S12", "recovery.safety.source_will_be_listed", "[]"),
    gutted("S12", "recovery.branch.is_listed_in_full", "[]", "off_the_commit_list"),
    edited("S12", "recovery.branch", "the carrier", "[appended, carried]", "[appended]"),
    edited("S12", "git.remote", "no force", '[f"{sha}:', '[f"+{sha}:', "overtakes_another"),
    gutted("S13", "recovery.safety.message_skips_nothing", "message"),
    edited("S13", "github.pulls", "our own message", '"commit_message": message,', ""),
    gutted("S14", "recovery.checks.have_passed", "self.gate is not None"),
    gutted("S14", "github.merge_policy.missing_approvals", "[]"),
    edited("S14", "github.pulls", "the expected head", '"sha": head,', ""),
    gutted("S15", "recovery.safety.pin_holds", "[]"),
    gutted("S16", "recovery.branch.only_appends", "[]", "test_s16_ or someone_spoils"),
    gutted("S17", "ingest.app_runs.names_both_runs", "True"),
    edited(
        "S18",
        "recovery.pages",
        "the trailers",
        "{pin.format_trailers()}",
        "",
        "starts_to_require_trailers",
    ),
    edited(
        "S18",
        "recovery.merging",
        "the attempt in the trailers",
        "source.run_attempt, head)",
        "1, head)",
        "rerun_needs_a_new_approval or rerun_at_our_merge",
    ),
    edited(
        "S19",
        "upstream.app_events",
        "the attempt in a dispatch",
        "if source_attempt is not None:",
        "if False:",
        "publishes_the_pinned_attempt",
    ),
    gutted("S20", "ingest.dispatch.confirm_attempt", "None", "rerun_after_approval"),
    gutted("S20", "publications.unfinished._has_stored_later_attempt", "False", "after_dispatch"),
    gutted("S21", "diagnosis.workflow_runs._is_log_pending", "False", "pending_workflow_run"),
    edited(
        "S22",
        "recovery.source_checks",
        "a writer's pin",
        "if needs_pin and not (",
        "if False and not (",
        "auto_approve_needs_a_writers_pin",
    ),
    edited(
        "S23",
        "tasks.recovery_workflow",
        "a new entry",
        "if has_changelog_moved(services, repair):",
        "if False:",
        "during_a_delay",
    ),
    edited(
        "S23",
        "tasks.recovery_workflow",
        "the plan's age",
        "passed(PLAN_IS_FRESH,",
        "passed(timedelta.max,",
        "expired_plan",
    ),
    gutted("tripwire", "recovery.tripwire.watch", "None", "sweeps_on_main"),
    gutted("tripwire", "recovery.tripwire.watch_attempts", "None", "just_as_we_merge"),
    gutted("tripwire", "recovery.tripwire.watch_merge", "None", "before_anything_else"),
    gutted("tripwire", "recovery.tripwire.watch_unfinished", "None", "though_all_else_fails"),
    gutted("tripwire", "recovery.tripwire._is_our_doing", "True", "only_looks_like_ours"),
    edited(
        "tripwire",
        "github.cancel",
        "a 409",
        "or _send(github, run_id)",
        "or _send(github, run_id) or True",
        "too_early",
    ),
    gutted("lists", "github.run_lists.matching", "self._pages(filters)", "days_behind"),
    gutted("S14", "recovery.checks.absent", "[]", "passes_a_sign_off"),
    gutted("S14", "github.repository.classic_checks", "[]", "passes_a_sign_off"),
    gutted("gate", "recovery.checks.gate_failed_before", "False", "gets_a_new_push"),
    gutted("gate", "recovery.checks.gate_failed_before", "True", "for_another_reason"),
    gutted("git", "git.remote.custom_headers", "[]", "carries_the_token"),
    gutted("git", "git.remote._denies_having", "True", "never_a_missing_commit"),
    edited("git", "git.remote", "redirects", "] = False", "] = True", "gets_no_token"),
    edited("tripwire", "github.actions", "force", '/force-cancel"', '/cancel"', "sweeps_on_main"),
    edited(
        "trust",
        "github.markers",
        "a marker's author",
        "github.can_write(comment.author)",
        "True",
        "a_strangers",
    ),
    edited("trust", "ingest.callback", "its author", "c.author == BOT", "True", "a_strangers"),
    edited(
        "trust",
        "merges.recovery_prs",
        "a PR's author",
        "services.github.can_write(pull.author)",
        "True",
        "a_strangers",
    ),
    edited("look", "pace", "before a write", "else look())", "else None)", "reply_is_lost"),
    gutted("look", "recovery.merging.find_merge", "None", "lands_while_we_plan"),
    edited(
        "look",
        "tasks.merging",
        "a fresh plan",
        "> PLAN_IS_FRESH",
        "> timedelta.max",
        "grown_old",
    ),
    gutted("proof", "publications.verification.holds", "self.app_succeeded", "stale_dashboard"),
]


def run_tests(copy, selection):
    options = ["-xq", "-n0", "--tb=no", "-k", f"({selection}) and not test_mutations"]
    command = [sys.executable, "-B", "-m", "pytest", *options, *TESTS]
    return subprocess.run(command, cwd=copy, capture_output=True, text=True)


def is_caught(copy, mutation):
    path = mutation.path_in(copy)
    source = path.read_text()
    path.write_text(mutation.change(source))
    result = run_tests(copy, mutation.tests)
    path.write_text(source)
    red = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAILED")]
    by = red[0].partition("::")[2] if red else "the audit at its end"
    verdict = f"red: {by}" if result.returncode == FAILED else "NOT CAUGHT"
    print(f"{mutation.rule:9}{mutation.module}: {mutation.what} - {verdict}", flush=True)
    return result.returncode == FAILED


def main(rules):
    chosen = [mutation for mutation in MUTATIONS if mutation.rule in rules or not rules]
    with TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in COPIED:
            shutil.copytree(PROJECT / name, copy / name, ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy(PROJECT / "pyproject.toml", copy)
        untouched = run_tests(copy, " or ".join(mutation.tests for mutation in chosen))
        if untouched.returncode != PASSED:
            return f"The tests fail with every rule in place:\n{untouched.stdout}{untouched.stderr}"
        caught = sum(is_caught(copy, mutation) for mutation in chosen)
    print(f"{caught} of {len(chosen)} were caught")
    return caught < len(chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
