"""Upstream's choice of the commit that an append-only PR on top of another is planned from."""

from reingest.sandbox.github.actions import StepFailed
from reingest.sandbox.github.model import OWNER, PullRequest, pr_url
from reingest.sandbox.state import State
from reingest.sandbox.upstream import planner


def planning_base(state: State, pr: PullRequest, base: str, head: str) -> str:
    """The parent's head for a stacked PR, and `base` for any other."""
    try:
        parents, appends = _read(state, pr, base, head)
    except StepFailed:
        return base
    if not (parents and appends):
        return base
    if len(parents) > 1:
        raise StepFailed("A stacked PR has one parent only")
    parent = state.hub.pulls.get(parents.pop())
    if parent is None or not parent.is_open or parent.owner != OWNER:
        raise StepFailed("The parent is not an open PR of this repository")
    if not state.store.contains(parent.head, base):
        raise StepFailed(f"The parent, PR #{parent.number}, is behind main")
    if not state.store.contains(head, parent.head):
        raise StepFailed(f"This PR lacks the head of PR #{parent.number}")
    if _read(state, pr, parent.head, head) != (set(), True):
        raise StepFailed("On top of its parent, a PR adds only append-only entries of its own")
    return parent.head


def _read(state: State, pr: PullRequest, base: str, head: str) -> tuple[set[int], bool]:
    """The other PRs that the entries link, and whether the rest are there and all append."""
    prefix, others, own = pr_url(0)[:-1], set(), []
    for entry in planner.added_entries(state.store, state.mix, base, head):
        number = str(entry["pr-link"]).removeprefix(prefix)
        if number.isdecimal() and int(number) != pr.number:
            others.add(int(number))
        else:
            own.append(entry.get("append-only") is True)
    return others, bool(own) and all(own)
