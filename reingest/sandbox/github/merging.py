"""Whether a pull request may be merged, and what GitHub does when it is."""

from reingest.sandbox.github.model import MAIN, PullRequest, Review
from reingest.sandbox.state import State

PASSING = ("success", "skipped", "neutral")


def state_of(state: State, pr: PullRequest, review: Review) -> str:
    """Returns the review's state, which is DISMISSED where a later push voids an approval."""
    is_stale = state.hub.rules.push_dismisses_reviews and review.commit != pr.head
    return "DISMISSED" if is_stale and review.state == "APPROVED" else review.state


def unmet_rules(state: State, pr: PullRequest) -> list[str]:
    rules, results = state.hub.rules, _results(state, pr.head)
    unmet = [
        f'Required status check "{name}" is expected.'
        for name in rules.checks
        if name not in results or results[name] not in PASSING
    ]
    verdicts = {
        review.author.login: state_of(state, pr, review)
        for review in pr.reviews
        if review.author.can_write and review.author != pr.author and review.state != "COMMENTED"
    }
    approvals = list(verdicts.values()).count("APPROVED")
    if rules.reviews and (approvals < rules.reviews or approvals < len(verdicts)):
        unmet.append(f"At least {rules.reviews} approving review is required.")
    unmet += [f"Missing a successful deployment to {name}." for name in rules.deployments]
    if rules.signatures:
        unmet.append("Commits must have verified signatures.")
    if _is_behind(state, pr):
        unmet.append("The head branch is not up to date with the base branch.")
    return unmet


def mergeability(state: State, pr: PullRequest) -> tuple[bool | None, str]:
    """`mergeable` and `mergeable_state`. The first question only starts the computation."""
    pair = (state.store.main, pr.head)
    known_at = pr.mergeable_known_at.get(pair)
    pr.mergeable_known_at.setdefault(pair, state.timeline.later(state.faults.mergeable_delay))
    if not pr.is_open or known_at is None or known_at > state.now:
        return None, "unknown"
    if state.hub.test_merge(pr) is None:
        return False, "dirty"
    if pr.draft:
        return True, "draft"
    if unmet_rules(state, pr):
        return True, "behind" if _is_behind(state, pr) else "blocked"
    green = all(result in PASSING for result in _results(state, pr.head).values())
    return True, "clean" if green else "unstable"


def land(state: State, pr: PullRequest, sha: str, by: str) -> None:
    """Put a squash commit on main, as faultily as the faults say."""
    if not state.faults.take("merges_left_open"):
        state.hub.record_merge(pr, sha, by, state.faults.lookup_lag)
    if state.faults.take("merges_without_run"):
        state.store.point(f"refs/heads/{MAIN}", sha)
    else:
        state.hub.push(MAIN, sha, by)


def _is_behind(state: State, pr: PullRequest) -> bool:
    return state.hub.rules.strict and not state.store.contains(pr.head, state.store.main)


def _results(state: State, sha: str) -> dict[str, str | None]:
    """The latest result of each check and status on a commit."""
    checks = {job.name: job.conclusion for run in state.actions.runs_at(sha) for job in run.jobs}
    return checks | state.hub.statuses.get(sha, {})
