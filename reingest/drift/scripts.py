"""The benchmark script that a shell launcher picks for a point, by its naming convention."""

import re
from collections.abc import Iterator

from reingest.drift.runners import hardware_of
from reingest.drift.tree import Tree
from reingest.upstream.matrix.jobs import Point

_OLD_ENDINGS = ("_slurm", "_docker")  # from when each kind of launcher had its own script
_TRIES_FRAMEWORK = re.compile(r"_\$\{FRAMEWORK(:-)?\}\$\{SPEC_SUFFIX")


def find_scripts(tree: Tree, point: Point, launchers: list[str]) -> list[str]:
    """The script that the convention picks, then those that a launcher might run in its place."""
    found = [
        (path, framework, spec)
        for path, framework, spec in _candidates(tree.root, point)
        if tree.open(path)
    ]
    if not found:
        return []
    texts = [file.text for path in launchers if (file := tree.open(path))]
    tells_frameworks = all(map(_TRIES_FRAMEWORK.search, texts))
    tells_mtp = point.fields["spec-decoding"] == "mtp" and all("SPEC_SUFFIX" in t for t in texts)
    _, picked_framework, picked_spec = found[0]
    return [
        path
        for path, framework, spec in found
        if (framework == picked_framework or not tells_frameworks)
        and (spec == picked_spec or not tells_mtp)
    ]


def _candidates(root: str, point: Point) -> Iterator[tuple[str, str, str]]:
    fields = point.fields
    stem = f"{fields['model-prefix']}_{fields['precision']}_{hardware_of(fields['runner'])}"
    frameworks = [f"_{fields['framework']}"]
    frameworks.append(f"_{fields['framework']}-disagg" if point.multinode else "")
    specs = {"none": [""], "mtp": ["_mtp", ""]}.get(fields["spec-decoding"], ["", "_mtp"])
    for folder in _folders(point):
        for spec in specs:
            for framework in frameworks:
                for ending in ("", *_OLD_ENDINGS):
                    name = f"{stem}{framework}{spec}{ending}.sh"
                    yield f"{root}benchmarks/{folder}{name}", framework, spec


def _folders(point: Point) -> list[str]:
    """Newest first."""
    if point.multinode:
        return [*(["multi_node/agentic/"] if point.agentic else []), "multi_node/", ""]
    if point.agentic:
        return ["single_node/agentic/"]
    return ["single_node/fixed_seq_len/", "single_node/", ""]
