import pytest

from reingest.github.models import Step
from reingest.upstream.app_workflow import (
    extract_error,
    has_reported_success,
    is_unapplied_migration,
)

STEP_NAMES = [
    "Check pending migrations",
    "Ingest results to DB",
    "Apply run overrides",
    "Invalidate Vercel cache",
    "Warm dashboard caches",
    "Check database writes",
    "Notify Slack on failure",
    "Report ingest to InferenceX",
    "Prepare large AgentX results",
]
EXIT_LINE = "##[error]Process completed with exit code 1."
BUN_EXIT_LINE = 'error: script "admin:db:ingest:ci" exited with code 1'


def build_step_log(script, *output_lines):
    lines = [f"##[group]Run {script}", script, "shell: bash", "##[endgroup]", *output_lines]
    return "".join(f"2027-01-02T03:04:05.6789012Z {line}\r\n" for line in lines)


@pytest.mark.parametrize(
    ("conclusions", "expected"),
    [
        ({"Prepare large AgentX results": "cancelled"}, True),
        ({"Prepare large AgentX results": "failure"}, True),
        ({"Warm dashboard caches": "cancelled"}, False),
        ({"Check database writes": "failure"}, False),
        ({"Ingest results to DB": "cancelled"}, False),
        ({"Invalidate Vercel cache": "skipped"}, False),
        ({"Report ingest to InferenceX": "cancelled"}, False),
        ({"Report ingest to InferenceX": ""}, False),
    ],
)
def test_has_reported_success_requires_every_step_up_to_the_report(conclusions, expected):
    conclusions = {"Notify Slack on failure": "skipped"} | conclusions
    steps = [Step(name=name, conclusion=conclusions.get(name, "success")) for name in STEP_NAMES]
    assert has_reported_success(steps) is expected


@pytest.mark.parametrize(
    ("output_lines", "expected_error"),
    [
        (
            ["##[error]2 files differ\n  a.sql\n  b.sql\nAdvice", EXIT_LINE],
            "2 files differ a.sql b.sql",
        ),
        (
            ["run failed: PostgresError: deadlock", "  at x", BUN_EXIT_LINE, EXIT_LINE],
            "PostgresError: deadlock",
        ),
        (
            ["12 | throw x", "error: no conclusion", BUN_EXIT_LINE, EXIT_LINE],
            "error: no conclusion",
        ),
        (["start", "curl: (22) HTTP 503", BUN_EXIT_LINE, EXIT_LINE], "curl: (22) HTTP 503"),
        (["##[error]The operation was canceled."], "The operation was canceled."),
        (["##[error]\x1b[2J" + "x" * 400], "\ufffd[2J" + "x" * 296 + "..."),
        (["done"], ""),
    ],
)
def test_extract_error_skips_scripts_and_tolerated_failures(output_lines, expected_error):
    log = build_step_log('echo "##[error]only in the script"', "error: retried and passed")
    log += build_step_log("bun run admin:cache:warmup", "error: tolerated", EXIT_LINE)
    log += build_step_log("bun run verify", *output_lines)
    assert extract_error(log) == expected_error


def test_is_unapplied_migration_excludes_connection_errors():
    assert is_unapplied_migration(STEP_NAMES[0], "1 file is not recorded in schema_migrations.")
    assert not is_unapplied_migration(STEP_NAMES[0], "Error: connect ECONNREFUSED")
