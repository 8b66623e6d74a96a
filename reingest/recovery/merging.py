"""The squash of a recovery PR, and telling whether it happened."""

from datetime import timedelta
from itertools import takewhile

from reingest.errors import UnknownOutcome
from reingest.findings import Halt, Outcome
from reingest.findings.recovery import MERGEABILITY_UNKNOWN
from reingest.github.models import PullRequest
from reingest.http.replies import Refused
from reingest.merges.merge import Merge
from reingest.pace import SECONDS_TO_SETTLE
from reingest.recovery import pages, safety
from reingest.recovery.branch import Branch
from reingest.recovery.outcomes import MergeSent, NeedsReview, Replan
from reingest.recovery.plan import Plan
from reingest.recovery.repair import Repair
from reingest.services import Services
from reingest.upstream.pin_mechanisms import MergePin

MERGEABILITY_IS_KNOWN = timedelta(minutes=5)


def is_as_checked(services: Services, pull: PullRequest, branch: Branch) -> bool:
    checked = (str(branch.tip.id), services.settings.base_branch)
    return pull.is_open and bool(pull.mergeable) and (pull.head_sha, pull.base_branch) == checked


def squash(
    services: Services, repair: Repair, plan: Plan, pull: PullRequest, branch: Branch
) -> MergeSent | NeedsReview | Replan:
    """Asks GitHub to squash exactly the checked head, pinned to the validated attempt."""
    number = pull.number
    services.host.progress(f"Merging PR {number}", pull.html_url)
    title = safety.message_skips_nothing(f"{pages.pull_title(plan)} (#{number})")
    head, source = str(branch.tip.id), repair.source.run
    # Older workflows ignore the trailers, and the base branch may gain the newer at any moment.
    pin = MergePin(source.id, source.run_attempt, head)
    message = safety.message_skips_nothing(pages.squash_message(plan, pin))
    try:
        sha = services.github.pulls.squash(number, head=head, title=title, message=message)
    except UnknownOutcome:
        services.pace.pause(SECONDS_TO_SETTLE)
        return MergeSent(repair, number, branch, None)
    except Refused as refusal:
        if refusal.status not in (405, 409):
            raise
        if not _lost_a_race(services, refusal, number, branch):
            return NeedsReview(repair, number, [str(refusal)])
        return Replan("the PR or the base branch moved just before the merge")
    return MergeSent(repair, number, branch, sha)


def find_merge(services: Services, number: int, branch: Branch) -> Merge | None:
    """Looks for the PR's merge in git. After an error, GitHub has left a merged PR open."""
    main, history = services.mirror.fetch_base(), services.mirror.history
    since = takewhile(lambda c: c.id != branch.base.id, history.first_parents(str(main.id)))
    merges = [merge for merge in map(Merge.of, since) if merge.pr == number]
    return merges[-1] if merges else None  # the first: any later one changed nothing


def await_mergeability(services: Services, number: int) -> PullRequest:
    for _ in services.pace.polls(MERGEABILITY_IS_KNOWN):
        pull = services.github.pulls.get(number)
        if not pull.is_open or (pull.mergeable is not None and pull.mergeable_state != "unknown"):
            return pull
        services.host.progress("Waiting for GitHub to test the merge", pull.html_url)
    message = f"GitHub has not worked out whether PR {number} can be merged."
    raise Halt(Outcome.FAILED, MERGEABILITY_UNKNOWN(message))


def _lost_a_race(services: Services, refusal: Refused, number: int, branch: Branch) -> bool:
    """Whether the merge was refused because something moved. The status alone does not tell."""
    if refusal.status == 409 or "was modified" in str(refusal) or "in progress" in str(refusal):
        return True
    return (
        services.mirror.fetch_base().id != branch.main.id
        or not services.github.pulls.get(number).is_open
    )
