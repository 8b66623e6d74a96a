"""Opening the purge PR. Each write first looks for its own effect, and nothing here merges."""

from reingest.curves.corrections import OVERRIDES, listing_of_whole_run
from reingest.curves.purge_forecast import Forecast
from reingest.curves.purge_prs import purge_pr_from
from reingest.findings import Halt, Outcome
from reingest.findings.withdrawal import PURGE_LIST_UNKNOWN
from reingest.github.models import PullRequest
from reingest.github.repository import Repository
from reingest.withdrawal import pages
from reingest.withdrawal.purge_list import with_line


def commit_line(app: Repository, branch: str, run: int, line: str) -> None:
    """Sees to it that the branch exists, and that its purge list has the run."""
    contents, old = app.contents, b""
    app.pace.write_once(
        lambda: contents.branch_tip(branch), lambda: contents.create_branch(branch, app.head())
    )

    def look() -> str | None:
        nonlocal old
        old = contents.read(OVERRIDES, branch)
        return listing_of_whole_run(old, run)

    def write() -> None:
        new = with_line(old, line)
        if new is None:
            raise Halt(Outcome.STOPPED, PURGE_LIST_UNKNOWN(evidence=[line]))
        contents.replace(OVERRIDES, branch, old, new, pages.commit_message(run))

    app.pace.write_once(look, write)


def open_or_update(app: Repository, branch: str, body: str, forecast: Forecast) -> PullRequest:
    """Returns the branch's one PR, which has this forecast unless it is closed."""
    outdated: PullRequest | None = None

    def look() -> PullRequest | None:
        nonlocal outdated
        found = purge_pr_from(app, branch)
        if found is None:
            return None
        outdated = found.pull
        is_current = found.forecast and found.forecast.curves == forecast.curves
        return found.pull if is_current or not found.pull.is_open else None

    def write() -> PullRequest:
        if outdated:
            return app.pulls.describe(outdated.number, body)
        base, title = app.profile().default_branch, pages.title(forecast.run)
        return app.pulls.create(branch=branch, base=base, title=title, body=body)

    return app.pace.write_once(look, write)
