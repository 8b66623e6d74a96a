"""From a point's recipe references to files, and to the settings that it runs with."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from reingest.drift import variants
from reingest.drift.meaning import document
from reingest.drift.paths import shared_blocks
from reingest.drift.tree import Tree, closest
from reingest.errors import Unreadable
from reingest.upstream.matrix.jobs import Fields, Point

_FIELDS = ("srt-recipe", "eval-srt-recipe")
_FOLDER_FIELD = "srt-recipe-dir"
_SETTINGS = ("CONFIG_FILE", "EVAL_CONFIG_FILE")
_EXTRA_SETTINGS = "additional-settings"
_RECIPE_FOLDER = re.compile(r"benchmarks/multi_node/srt-slurm-recipes[\w./-]*")


@dataclass(frozen=True)
class Reference:
    purpose: str
    path: str
    selector: str


@dataclass(frozen=True)
class Location:
    paths: list[str]
    """Equally likely. There is none for a recipe that the launcher takes from elsewhere."""
    namesakes: list[str]
    """Less likely, but a launcher may copy them into place under the referenced name."""


def references(point: Point) -> list[Reference]:
    written = [(name, str(point.fields[name])) for name in _FIELDS if name in point.fields]
    for role, holder in {"": point.fields, **point.fields}.items():
        for setting in _extra_settings(holder):
            name, _, value = str(setting).partition("=")
            if name in _SETTINGS:
                written.append((f"{role} {name}".strip(), value.strip("'\"")))
    return [Reference(purpose, *text.partition(":")[::2]) for purpose, text in written]


def without_references(fields: Fields) -> dict[str, Any]:
    kept = {name: value for name, value in fields.items() if name not in (*_FIELDS, _FOLDER_FIELD)}
    if extra := _extra_settings(kept):
        kept[_EXTRA_SETTINGS] = [s for s in extra if str(s).partition("=")[0] not in _SETTINGS]
    return {k: without_references(v) if isinstance(v, dict) else v for k, v in kept.items()}


def locate(tree: Tree, point: Point, reference: Reference, launchers: list[str]) -> Location:
    folder = point.fields.get(_FOLDER_FIELD) if reference.purpose in _FIELDS else None
    shape = "single" if folder and not point.multinode else "multi"
    recipes = f"{tree.root}benchmarks/{shape}_node/srt-slurm-recipes"
    if folder:
        path = f"{recipes}/{folder}/{reference.path}"
    elif reference.path.startswith("benchmarks/"):
        path = tree.root + reference.path
    else:
        path = f"{recipes}/{reference.path.removeprefix('recipes/')}"
    path = posixpath.normpath(path)
    if reference.purpose in _FIELDS or (tree.root and reference.path.startswith("recipes/")):
        return Location([path], [])
    # Shell launchers copy folders of recipes into a checkout, and rename some on the way.
    namesakes = tree.named(posixpath.basename(path))
    namesakes = [p for p in namesakes if p.startswith(f"{tree.root}benchmarks/")]
    folders = _copied_folders(tree, launchers)
    copied = [p for p in namesakes if p.startswith(folders)]
    if not tree.open(path):
        # Outside the copied folders, one that shares only its base name is another model's.
        ending = "/".join(reference.path.split("/")[-2:])
        alike = [p for p in namesakes if not folders or p.endswith(f"/{ending}")]
        return Location(closest(reference.path, copied or alike), namesakes)
    if path in copied or not copied:
        return Location([path], copied)
    return Location(closest(reference.path, copied), [path, *copied])


def resolve(tree: Tree, point: Point, path: str, selector: str) -> list[variants.Recipe]:
    """Every variant that the point may run; there is at least one."""
    recipe = load_recipe(tree, path)
    blocks = [load_recipe(tree, block) for block in shared_blocks(point, tree) if tree.open(block)]
    try:
        found = variants.select(recipe, selector, blocks[-1] if blocks else {})
        if "base" in recipe and not point.multinode and (len(found) > 1 or not selector):
            found = [variant for variant in found if variants.fits(variant, point)]
    except (Unreadable, TypeError, ValueError) as fault:
        raise Unreadable(f"{path} cannot be resolved: {fault}") from None
    if not found:
        raise Unreadable(f"{path} has no variant {selector or 'that fits the point'}")
    return found


def _copied_folders(tree: Tree, launchers: list[str]) -> tuple[str, ...]:
    texts = (file.text for path in launchers if (file := tree.open(path)))
    return tuple(folder for text in texts for folder in _RECIPE_FOLDER.findall(text))


def _extra_settings(holder: Any) -> list[Any]:
    extra = holder.get(_EXTRA_SETTINGS) if isinstance(holder, dict) else None
    return extra if isinstance(extra, list) else []


def load_recipe(tree: Tree, path: str) -> variants.Recipe:
    file = tree.open(path)
    if file is None:
        raise Unreadable(f"{path} is missing")
    recipe = document(path, file)
    if not isinstance(recipe, dict):
        raise Unreadable(f"{path} is not a mapping")
    return recipe
