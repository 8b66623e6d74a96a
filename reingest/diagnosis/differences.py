"""The changes to InferenceX, its app and the dashboard that `doctor` and the scan report."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from reingest.dashboard.names import MODELS_FILE
from reingest.errors import Failure, TryLater
from reingest.findings import Finding
from reingest.findings.upstream import UPSTREAM_CHANGED
from reingest.git.history import Commit
from reingest.http.replies import Forbidden
from reingest.services import Services
from reingest.upstream import app_contract
from reingest.upstream.verification import check_fingerprint


def find_differences(services: Services, main: Commit) -> list[Finding]:
    return [*check_fingerprint(main, services.settings), *find_app_differences(services, main)]


def find_app_differences(
    services: Services, main: Commit, *, refresh: bool = False
) -> list[Finding]:
    """Queries the app and the dashboard once an hour, or now if `refresh` is set."""
    settings = services.settings
    hour = f"{services.pace.now():%F %H}"
    key = f"differences {settings.api_url} {settings.app_repo} {settings.dashboard_url} {hour}"
    cached = None if refresh else services.cache.get(key)
    messages = json.loads(cached) if cached else []
    if cached is None:
        with suppress(TryLater, Forbidden):  # neither is a change, and the next call retries
            messages += _run_comparison(partial(_compare_workflows, services, main))
            messages += _run_comparison(partial(_compare_tables, services))
            messages += _run_comparison(partial(_compare_dashboard, services))
            services.cache.put(key, json.dumps(messages).encode())
    return [UPSTREAM_CHANGED(message) for message in messages]


def _run_comparison(compare: Callable[[], Iterable[str]]) -> list[str]:
    """A file or response that cannot be parsed is a difference too."""
    try:
        return list(compare())
    except (TryLater, Forbidden):
        raise
    except Failure as failure:
        return [f"Something that reingest relies on cannot be read: {failure}."]


def _compare_workflows(services: Services, main: Commit) -> list[str]:
    settings = services.settings
    names = app_contract.list_dispatch_names(main, settings)
    return app_contract.compare_ingest_workflows(services.app.file, settings.app_workflows, names)


def _compare_tables(services: Services) -> Iterator[str]:
    if not services.names.display:
        yield f"The app's {MODELS_FILE} has no table of models that reingest can read."
    yield from app_contract.compare_migrations(services.app.file)


def _compare_dashboard(services: Services) -> Iterator[str]:
    dashboard, display_names = services.dashboard, services.names.display
    day = dashboard.workflow_info(services.pace.now().date())
    yield from app_contract.compare_response_fields("/workflow-info", day.model_fields_set)
    if display_names and (points := dashboard.benchmarks(next(iter(display_names.values())))):
        fields = {field for point in points for field in point.model_fields_set}
        yield from app_contract.compare_response_fields("/benchmarks", fields)
