"""What reingest relies on in the app and the dashboard, which the fingerprint does not cover.

Each difference is one sentence that is the same on every comparison, so it is notified once.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from reingest.documents.json import load_json
from reingest.git.history import Commit, read_file
from reingest.settings import Settings

# The event types and payload keys of an ingest.
DISPATCH_NAMES = (
    "ingest-results",
    "ingest-agentic-results",
    "source-run-id",
    "merge-run-id",
    "database-target",
)
ATTEMPT_KEY = "source-run-attempt"
UNKNOWN_MODEL_ERROR = "Unknown model"
COLLECTIVEX_MIGRATIONS, NEWEST_MIGRATION = "packages/db/migrations-collectivex", 8
# A response without these fields still parses, and would produce a wrong verdict.
RESPONSE_FIELDS = {
    "/workflow-info": ("changelogs", "run_configs"),
    "/benchmarks": ("run_url", "metrics", "image", "isl", "osl", "spec_method"),
}

ReadAppFile = Callable[[str], bytes | None]


def list_dispatch_names(main: Commit, settings: Settings) -> list[str]:
    """Returns the names that the app must accept: `ATTEMPT_KEY` only if `main` sends it."""
    workflow = read_file(main, f".github/workflows/{settings.merge_workflow}") or b""
    return [*DISPATCH_NAMES, *([ATTEMPT_KEY] if ATTEMPT_KEY.encode() in workflow else [])]


def compare_ingest_workflows(
    read_app_file: ReadAppFile, file_names: Sequence[str], dispatch_names: Sequence[str]
) -> list[str]:
    """Stops reading once all names are found: newer apps have one file, and a 404 costs quota."""
    missing_names = list(dispatch_names)
    for file_name in file_names:
        text = (read_app_file(f".github/workflows/{file_name}") or b"").decode(errors="replace")
        found_names = set(re.findall(r"[\w-]+", text))
        missing_names = [name for name in missing_names if name not in found_names]
        if not missing_names:
            break
    workflows = " or ".join(file_names)
    return [f"The app's {workflows} no longer takes {name}." for name in missing_names]


def compare_migrations(read_app_file: ReadAppFile) -> Iterator[str]:
    listing = read_app_file(COLLECTIVEX_MIGRATIONS)
    files = load_json(listing, COLLECTIVEX_MIGRATIONS) if listing else None
    if not isinstance(files, list):
        yield f"The app has no directory {COLLECTIVEX_MIGRATIONS}."
        return
    for name in (str(file.get("name")) for file in files):
        if (number := re.match(r"[0-9]{1,9}", name)) and int(number[0]) > NEWEST_MIGRATION:
            yield f"The app's CollectiveX tables have changed, by the migration {name}."


def compare_response_fields(route: str, present_fields: Collection[str]) -> list[str]:
    return [
        f"The dashboard's reply for {route} no longer has {field}."
        for field in RESPONSE_FIELDS[route]
        if field not in present_fields
    ]
