"""The steps and the log format of the app's ingest workflow. No I/O."""

import re
from collections.abc import Sequence

from reingest.github.models import PASSING, Step
from reingest.text import one_line, shortened

MIGRATION_STEP = "Check pending migrations"
MIGRATION_COMMAND = "bun run admin:db:migrate"
MAX_ERROR_LENGTH = 300

_REPORT_STEP = "Report ingest to InferenceX"
# A cancellation between two steps skips these without failing any step.
_REQUIRED_STEPS = ("Ingest results to DB", "Apply run overrides", "Invalidate Vercel cache")
_UNAPPLIED_MIGRATION_ERROR = "not recorded in schema_migrations"
# Its steps have `continue-on-error`, so they can log an error and still conclude as successful.
_WARMUP_COMMAND = "admin:cache:warmup"

_TIMESTAMP = re.compile(r"(?m)^\d{4}-\S+Z ")
_STEP_HEADER = re.compile(r"(?m)^##\[group\]Run ")
_EXIT_ANNOTATION = "##[error]Process completed with exit code"
_ANNOTATION = re.compile(r"(?m)^##\[error\](.*(?:\n  .*)*)")
_EXCEPTION = re.compile(r"(?m)(?:^|failed: )((?:error|\w*Error): .*)")
_SCRIPT_EXIT = re.compile(r'(?m)^error: script ".*')  # bun appends it to every failure


def has_reported_success(steps: Sequence[Step]) -> bool:
    """Whether the job wrote its rows and sent its callback before any step failed."""
    successful_steps = set()
    for step in steps:
        if step.conclusion not in PASSING:
            break
        if step.conclusion == "success":
            successful_steps.add(step.name)
    return successful_steps >= {*_REQUIRED_STEPS, _REPORT_STEP}


def is_unapplied_migration(step_name: str, error: str) -> bool:
    """The step also fails if the database is unreachable, so `error` decides."""
    return step_name == MIGRATION_STEP and _UNAPPLIED_MIGRATION_ERROR in error


def extract_error(log: str) -> str:
    """Return the error message of the first step that failed in a job's `log`, or ""."""
    sections = _STEP_HEADER.split(_TIMESTAMP.sub("", log.replace("\r\n", "\n")))
    for section in sections:
        # The header repeats the step's script, which can contain error messages.
        header, _, output = section.partition("##[endgroup]")
        is_tolerated = _WARMUP_COMMAND in header and _EXIT_ANNOTATION in output
        if "##[error]" in output and not is_tolerated:
            return shortened(one_line(_extract_step_error(output)), MAX_ERROR_LENGTH)
    return ""


def _extract_step_error(output: str) -> str:
    """Return the first annotation, else the first exception, else the last line of `output`."""
    output = _SCRIPT_EXIT.sub("", output.partition(_EXIT_ANNOTATION)[0]).strip()
    match = _ANNOTATION.search(output) or _EXCEPTION.search(output)
    return match[1] if match else output.rpartition("\n")[2]
