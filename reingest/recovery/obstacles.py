"""What in GitHub's settings, or in our token, would refuse a repair halfway."""

from reingest.findings import Finding
from reingest.github.merge_policy import MergePolicy
from reingest.github.obstacles import against_our_merge, against_our_push
from reingest.recovery.branch import find_commit_to_carry
from reingest.recovery.repair import Repair
from reingest.routes import Route
from reingest.services import Services


def find_obstacles(services: Services, repair: Repair) -> list[Finding]:
    """Returns what stands against the route's writes. Raises `BadInput` for a renamed app."""
    if repair.route is Route.RECOVERY_WORKFLOW:  # which names the app itself
        return []
    if repair.route.reuses_merge_run:
        services.app.refuse_old_name("app_repo")
        return []
    github, main = services.github, repair.scope.main
    tested = find_commit_to_carry(services, main, repair.source.commit)
    profile = github.profile()
    policy = MergePolicy.of(github.branch_rules(services.settings.base_branch))
    history = services.mirror.history
    carried = history.commits_between(str(main.id), str(tested.id)) if tested else []
    return against_our_merge(profile, policy) + against_our_push(profile, carried)
