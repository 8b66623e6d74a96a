"""What upstream's planner rejects when it binds a point to its recipe.

These are only the rules that can be decided without running the planner, so it may reject more.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from reingest.drift import recipes, variants
from reingest.drift.tree import Tree
from reingest.errors import Unreadable
from reingest.git.history import Commit, read_file
from reingest.upstream.matrix.configs import find_layout
from reingest.upstream.matrix.jobs import Point

_PLANNER_MODULES = ("infx/matrix/plan.py", "infx/matrix/fingerprint.py")
_BINDER_MODULE = "infx/srt_slurm/workload.py"
_RECIPE_FIELD = "srt-recipe"
_LAUNCHER_FIELDS = (
    "model.path",
    "model.container",
    "model.precision",
    "identity.model.repo",
    "identity.container.image",
    "benchmark.concurrencies",
)
_POOL_SIZE_FIELDS = {
    "dram": "benchmark.env.KV_OFFLOAD_DRAM_SIZE",
    "nvme": "benchmark.env.KV_OFFLOAD_NVME_SIZE",
}


class RecipeRules:
    """The rules of one commit's planner, applied to that commit's recipes."""

    def __init__(self, commit: Commit) -> None:
        root, _ = find_layout(commit)
        planner = b"".join(read_file(commit, root + path) or b"" for path in _PLANNER_MODULES)
        binder = read_file(commit, root + _BINDER_MODULE) or b""
        self._commit = commit
        self._binds_recipes = b"bound_variant" in planner
        self._requires_pool_sizes = b"check_kv_offload_pools" in planner
        self._rejects_launcher_fields = b"_POINT_KEYS" in binder

    @cached_property
    def _tree(self) -> Tree:
        return Tree.at(self._commit)

    def list_errors(self, points: Iterable[Point]) -> list[str]:
        """Returns each distinct reason for which the planner rejects `points`."""
        errors = (
            error
            for point in (points if self._binds_recipes else ())
            for reference in recipes.references(point)
            if reference.purpose == _RECIPE_FIELD
            for error in self._check_recipe(point, reference)
        )
        return list(dict.fromkeys(errors))

    def _check_recipe(self, point: Point, reference: recipes.Reference) -> Iterator[str]:
        (path,) = recipes.locate(self._tree, point, reference, []).paths
        try:
            recipe = recipes.load_recipe(self._tree, path)
        except Unreadable as error:
            yield str(error)
            return
        try:
            selected = variants.select(recipe, reference.selector, {})
        except Unreadable as error:
            yield f"{path} cannot be resolved: {error}"
            return
        if not selected and reference.selector:
            yield f"{path} has no variant {reference.selector}"
        blocks = recipe.values() if "base" in recipe else [recipe]
        forbidden = [name for name in _LAUNCHER_FIELDS if any(_has_field(b, name) for b in blocks)]
        if forbidden and self._rejects_launcher_fields:
            yield f"{path} must not set {', '.join(forbidden)}: the launcher sets them"
        if selected and point.agentic and self._requires_pool_sizes:
            yield from _check_pool_sizes(point, path, selected)


def _check_pool_sizes(point: Point, path: str, selected: list[variants.Recipe]) -> Iterator[str]:
    """Reports a pool size only if no variant that `point` may run sets it."""
    mode = str(point.fields["kv-offloading"])
    candidates = [variant for variant in selected if variants.accepts_load(variant, point)]
    for tier in mode.split("-"):
        name = _POOL_SIZE_FIELDS.get(tier)
        if name and not any(_has_field(variant, name) for variant in candidates or selected):
            yield f"{path} must set {name} for the points with kv-offloading {mode}"


def _has_field(block: Any, dotted_name: str) -> bool:
    for name in dotted_name.split("."):
        if not isinstance(block, dict) or name not in block:
            return False
        block = block[name]
    return True
