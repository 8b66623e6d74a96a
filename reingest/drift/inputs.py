"""What a point runs with in one tree, found by role, since main moves files."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache, partial

from reingest.drift import recipes
from reingest.drift.meaning import Lines, meaning, settings
from reingest.drift.paths import shared_blocks, template
from reingest.drift.runners import launchers
from reingest.drift.scripts import find_scripts
from reingest.drift.tree import Tree
from reingest.errors import Unreadable
from reingest.upstream.matrix.jobs import PlannedJob, Point


@dataclass(frozen=True)
class Input:
    """A script, or a recipe as one point sees it."""

    path: str
    lines: Lines
    certain: bool = True
    """False when there are several that the point might run. `lines` then holds them all."""


@dataclass
class Inputs:
    point: Point
    fields: Lines
    job_concs: tuple[int, ...]
    """The concurrencies that its job runs on one server, in order."""
    own: dict[str, Input] = field(default_factory=dict)
    own_paths: set[str] = field(default_factory=set)
    """The files behind `own`, with the symlinks that lead to them."""
    shared_paths: set[str] = field(default_factory=set)
    """Its launchers, template and shared blocks, and files that it might run in place of `own`."""
    fault: str = ""
    """Why its script or recipe could not be found."""


class InputFinder:
    """`names_count` says whether a recipe's path and `name` are settings like any other. A shell
    launcher may branch on them; the nested layout's launcher goes by the content alone."""

    def __init__(self, tree: Tree, *, names_count: bool) -> None:
        self._tree = tree
        self._names_count = names_count
        self._launchers = cache(partial(launchers, tree))

    def find(self, job: PlannedJob) -> list[Inputs]:
        """Find the inputs of each of the job's points."""
        return [self._find(point, job.concs) for point in job.points]

    def _find(self, point: Point, job_concs: tuple[int, ...]) -> Inputs:
        fields = point.fields if self._names_count else recipes.without_references(point.fields)
        recipe_sizes_server = not self._names_count and recipes.references(point)
        if point.multinode and not point.agentic and not recipe_sizes_server:
            # Shell launchers and scripts set the server's batch size and buffers from it.
            fields = {**fields, "max-concurrency-of-job": max(job_concs)}
        inputs = Inputs(point, settings(dict(fields)), job_concs)
        try:
            self._fill(inputs)
        except Unreadable as fault:
            inputs.fault = str(fault)
        return inputs

    def _fill(self, inputs: Inputs) -> None:
        tree, point = self._tree, inputs.point
        its_launchers = self._launchers(point.fields["runner"])
        self._share(inputs, [template(point), *shared_blocks(point, tree), *its_launchers])
        references = recipes.references(point)
        if not (tree.root and references) and (scripts := find_scripts(tree, point, its_launchers)):
            self._add_script(inputs, *scripts)
        for reference in references:
            location = recipes.locate(tree, point, reference, its_launchers)
            self._add_recipe(inputs, reference, location)
        if not inputs.own:
            raise Unreadable("it has neither a script nor a recipe")

    def _share(self, inputs: Inputs, paths: Collection[str]) -> None:
        inputs.shared_paths.update(paths, *map(self._tree.trail, paths))

    def _add_script(self, inputs: Inputs, picked: str, *others: str) -> None:
        trail = self._tree.trail(picked)
        inputs.own["script"] = Input(trail[-1], meaning(picked, self._tree.open(picked)))
        inputs.own_paths.update(trail)
        self._share(inputs, others)

    def _add_recipe(
        self, inputs: Inputs, reference: recipes.Reference, location: recipes.Location
    ) -> None:
        self._share(inputs, set(location.namesakes) - set(location.paths))
        if not location.paths:
            elsewhere = f"{reference.path}:{reference.selector}, from another repository"
            inputs.own[reference.purpose] = Input(reference.path, (elsewhere,))
            return
        inputs.own_paths.update(location.paths, *map(self._tree.trail, location.paths))
        found = [
            settings(variant if self._names_count else {**variant, "name": None})
            for path in location.paths
            for variant in recipes.resolve(self._tree, inputs.point, path, reference.selector)
        ]
        lines = tuple(line for variant in found for line in (*variant, ""))[:-1]
        path = self._tree.trail(location.paths[0])[-1]
        inputs.own[reference.purpose] = Input(path, lines, certain=len(found) == 1)
