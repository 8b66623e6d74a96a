"""Whether upstream's planner would reject a recovery PR, which changes only the changelog."""

from collections.abc import Sequence

from reingest.diagnosis.trace import IngestTrace
from reingest.drift import recipes
from reingest.drift.recipe_rules import RecipeRules
from reingest.drift.tree import Tree
from reingest.errors import Unreadable
from reingest.findings import Finding
from reingest.findings.planner import PLANNER_REJECTS
from reingest.git.history import Commit
from reingest.merges.ingest_scope import IngestScope
from reingest.upstream.causes import Cause
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import Point, expand, points_of
from reingest.upstream.planner_errors import is_config_error


def check_planner_accepts(scope: IngestScope, trace: IngestTrace) -> list[Finding]:
    """Returns a stop if the configs or recipes of `scope` on the base branch must be fixed first.

    `trace` is the failed ingest. Keys that the base branch lacks are left to `config-removed`.
    """
    configs = MasterConfigs.at(scope.main)
    keys = list(dict.fromkeys(key for pattern in scope.keys for key in configs.matching(pattern)))
    try:
        points = points_of(job for key in keys for job in expand(configs, key, scope.scenarios))
    except Unreadable as error:
        errors = [str(error)]
    else:
        errors = RecipeRules(scope.main).list_errors(points)
        if keys and _is_error_unresolved(trace, scope.main, keys, points):
            errors.append(f"the planner's error at {trace.merge.name}: {trace.diagnosis.error}")
    if not errors:
        return []
    target = scope.merge.pr or scope.merge.sha
    remedy = (
        "Fix these configs or recipes on the base branch, in a PR of their own. "
        f"Then run `reingest recover {target}`."
    )
    return [PLANNER_REJECTS(evidence=errors, remedy=remedy)]


def _is_error_unresolved(
    trace: IngestTrace, main: Commit, keys: Sequence[str], points: Sequence[Point]
) -> bool:
    """Whether the planner failed on configs or recipes that are still the same on `main`."""
    error = trace.diagnosis.error
    if trace.cause is not Cause.CHANGELOG_REJECTED or not is_config_error(error):
        return False
    try:
        old_configs, new_configs = MasterConfigs.at(trace.merge.commit), MasterConfigs.at(main)
    except Unreadable:  # at the merge, since the caller has read those of `main`
        return False
    if any(old_configs.get(key) != new_configs[key] for key in keys):
        return False
    old_tree, new_tree = Tree.at(trace.merge.commit), Tree.at(main)
    paths = {
        path
        for point in points
        for reference in recipes.references(point)
        for path in recipes.locate(new_tree, point, reference, []).paths
    }
    named_paths = {path for path in paths if path.removeprefix(new_tree.root) in error}
    return all(old_tree.open(path) == new_tree.open(path) for path in named_paths or paths)
