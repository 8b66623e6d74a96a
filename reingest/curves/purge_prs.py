"""Our purge PRs on the app. Each keeps its forecast in its body, for whoever proves it later."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count, takewhile

from pydantic import ValidationError

from reingest.curves.purge_forecast import Forecast
from reingest.github.models import PullRequest
from reingest.github.repository import Repository

BRANCH = "withdraw/run-"
_MARKER = re.compile(r"<!-- reingest:v1 purge (\{.*\}) -->")


@dataclass(frozen=True)
class PurgePr:
    pull: PullRequest
    forecast: Forecast | None  # None if someone has edited it away


def branch_of(run: int, earlier_prs: int) -> str:
    """Each PR gets a fresh branch, since that of a closed one is out of date."""
    return f"{BRANCH}{run}" + (f"-{earlier_prs + 1}" if earlier_prs else "")


def purge_prs_of(app: Repository, run: int) -> list[PurgePr]:
    """Lists the run's purge PRs, oldest first."""
    found = (purge_pr_from(app, branch_of(run, earlier)) for earlier in count())
    return [each for each in takewhile(bool, found) if each]


def purge_pr_from(app: Repository, branch: str) -> PurgePr | None:
    return next(filter(None, (_ours(app, pull) for pull in app.pulls.from_branch(branch))), None)


def merged_since(app: Repository, since: datetime) -> list[tuple[PullRequest, Forecast]]:
    """Lists the purge PRs that were merged since then, newest first."""
    closed = app.pulls.newest_first("closed", sort="updated")
    recent = takewhile(lambda pull: pull.updated_at >= since, closed)
    merged = [pull for pull in recent if pull.merged_at and pull.merged_at >= since]
    merged.sort(key=lambda pull: pull.merged_at or since, reverse=True)
    return _with_forecasts(app, merged)


def still_open(app: Repository) -> list[tuple[PullRequest, Forecast]]:
    return _with_forecasts(app, app.pulls.newest_first("open"))


def _with_forecasts(
    app: Repository, pulls: Iterable[PullRequest]
) -> list[tuple[PullRequest, Forecast]]:
    ours = filter(None, (_ours(app, pull) for pull in pulls))
    return [(each.pull, each.forecast) for each in ours if each.forecast]


def _ours(app: Repository, pull: PullRequest) -> PurgePr | None:
    """Anyone can open a PR, also from a branch of the app's, so its author must be a writer."""
    is_ours = pull.head_branch.startswith(BRANCH) and pull.head_repo.lower() == app.name.lower()
    if not (is_ours and app.can_write(pull.author)):
        return None
    if marker := _MARKER.match(pull.body):
        with suppress(ValidationError):
            return PurgePr(pull, Forecast.model_validate_json(marker[1]))
    return PurgePr(pull, None)
