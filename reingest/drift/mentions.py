"""What a point's inputs refer to. It overrules a path that looks harmless by its name."""

import re
from collections.abc import Iterable
from fnmatch import filter as matching

from reingest.drift import recipes
from reingest.drift.inputs import Input, Inputs
from reingest.drift.meaning import SHELL, YAML, Lines, meaning, settings
from reingest.drift.tree import Tree
from reingest.upstream.matrix.configs import MASTER_FILES

_PATH_LIKE = re.compile(r"[\w.*/-]+")
_EXPANSION = re.compile(r"\$\{[^{}]*\}|\$\w+")


class Mentions:
    """The files and folders that some inputs name, directly or through the files they name."""

    def __init__(self, tree: Tree, points: Iterable[Inputs]) -> None:
        self._tree = tree
        self._names: set[str] = set()
        self._folders: set[str] = set()
        texts: set[Lines] = set()
        for inputs in points:
            texts.add(settings(recipes.without_references(inputs.point.fields)))
            texts.update(own.lines for own in inputs.own.values())
            texts.update(meaning(path, tree.open(path)) for path in inputs.shared_paths)
            if script := inputs.own.get("script"):
                texts.add(self._computed_names(script))
        pending = list(texts)
        while pending:
            pending += self._note(pending.pop())

    def names(self, path: str) -> bool:
        return path.rpartition("/")[2] in self._names

    def names_a_folder_of(self, path: str) -> bool:
        return any(path.startswith(f"{folder}/") for folder in self._folders)

    def _note(self, lines: Lines) -> list[Lines]:
        """Returns the text of the files that these lines are the first to name."""
        words = set(_PATH_LIKE.findall("\n".join(lines).replace("\\n", " ")))
        for word in words:
            parts = word.strip("./*").split("/")
            self._folders.update("/".join(parts[start:]) for start in range(len(parts) - 1))
        names = {name for word in words if "." in (name := word.rpartition("/")[2])} - self._names
        self._names |= names
        followed = [
            name for name in names if name.endswith(SHELL + YAML) and name not in MASTER_FILES
        ]
        paths = [path for name in followed for path in self._tree.named(name)]
        return [meaning(path, self._tree.files[path]) for path in paths]

    def _computed_names(self, script: Input) -> Lines:
        """Its neighbours that a name with a variable in it, like `${MODEL}_b200.sh`, may mean."""
        text = _EXPANSION.sub("*", "\n".join(script.lines).replace('"', ""))
        words = {word.rpartition("/")[2] for word in _PATH_LIKE.findall(text)}
        globs = [word for word in words if "*" in word and word.endswith(SHELL)]
        folder = script.path.rpartition("/")[0]
        return tuple(p for glob in globs for p in matching(self._tree.files, f"{folder}/{glob}"))
