"""From a config's runner label to its launchers and clusters."""

from typing import Any

from reingest.drift.meaning import Lines, document, settings
from reingest.drift.tree import Tree
from reingest.errors import Unreadable

_SECTIONS = ("labels", "clusters", "hardware")


def runners_path(tree: Tree) -> str:
    return f"{tree.config_folder}/runners.yaml"


def hardware_of(label: str) -> str:
    return label.removeprefix("cluster:").partition("-")[0]


def launchers(tree: Tree, label: str) -> list[str]:
    """For a label that the runner list does not know, every launcher of its hardware."""
    stem = f"{tree.root}runners/launch_"
    names = _labels(_load(tree)).get(label, [])
    paths = sorted({f"{stem}{name.partition('_')[0]}.sh" for name in names})
    if any(map(tree.open, paths)):
        return paths
    return sorted(path for path in tree.files if path.startswith(stem + hardware_of(label)))


def reached_settings(tree: Tree, label: str) -> Lines:
    """The part of the runner list that applies to a label; all of it when that is not known."""
    runners = _load(tree)
    labels = _labels(runners)
    names = set(labels.get(label, []))
    aliases = {other for other, members in labels.items() if names.intersection(members)}
    clusters = {other.removeprefix("cluster:") for other in aliases if other.startswith("cluster:")}
    if not (clusters if "clusters" in runners else names):
        return settings(runners)
    reached = {
        "clusters": {name: _section(runners, "clusters").get(name) for name in clusters},
        "hardware": {k: v for k, v in _section(runners, "hardware").items() if k in aliases},
        # Without cluster records, only the runners' names say where a job lands.
        "labels": {} if "clusters" in runners else {label: dict.fromkeys(names, "listed")},
    }
    rest = {k: v for k, v in runners.items() if k not in _SECTIONS and k not in labels}
    return settings(rest | reached)


def _load(tree: Tree) -> dict[str, Any]:
    path = runners_path(tree)
    file = tree.open(path)
    runners = (document(path, file) if file else None) or {}
    if not isinstance(runners, dict):
        raise Unreadable(f"{path} is not a mapping")
    return runners


def _labels(runners: dict[str, Any]) -> dict[str, list[str]]:
    """Older files have no sections: they are the mapping of labels."""
    labels = _section(runners, "labels") or runners
    return {str(k): list(map(str, names)) for k, names in labels.items() if isinstance(names, list)}


def _section(runners: dict[str, Any], name: str) -> dict[str, Any]:
    section = runners.get(name)
    return section if isinstance(section, dict) else {}
