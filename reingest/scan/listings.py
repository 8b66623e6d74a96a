"""Facts about many merges at once, for a few requests."""

from collections.abc import Iterator
from datetime import datetime

from reingest.github.models import PullRequest
from reingest.merges.merge import Merge
from reingest.services import Services
from reingest.upstream.rules import detect


class Listings:
    """GitHub's lists of closed PRs and of merge runs, read only as far as they are needed."""

    def __init__(self, services: Services, since: datetime) -> None:
        self._services, self._since = services, since
        self._green: dict[str, set[str]] = {}
        self._pulls = services.github.pulls
        self._listed: Iterator[PullRequest] = self._pulls.newest_first("closed")
        self._known: dict[int, PullRequest] = {}
        self._lowest: int | None = None

    def find_pull(self, number: int) -> PullRequest | None:
        """Read pages of closed PRs down to `number`, which pays where many are needed."""
        while self._lowest is None or number < self._lowest:
            pull = next(self._listed, None)
            self._lowest = pull.number if pull else 0
            self._known |= {pull.number: pull} if pull else {}
        return self._known.get(number) or self._pulls.find(number)

    def merge_run_succeeded(self, merge: Merge) -> bool:
        services = self._services
        workflow = detect(merge.commit, services.settings).publishing_workflow
        if workflow not in self._green:
            span = self._since, services.pace.now()
            runs = services.github.actions.runs_between(*span, workflow, event="push")
            self._green[workflow] = {run.head_sha for run in runs if run.conclusion == "success"}
        return merge.sha in self._green[workflow]
