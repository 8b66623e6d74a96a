"""Main's changes to the code that a sweep's jobs ran and share with other configs."""

from collections.abc import Iterable, Iterator

from reingest.drift.inputs import Inputs
from reingest.drift.meaning import SHELL, meaning
from reingest.drift.mentions import Mentions
from reingest.drift.paths import (
    Role,
    belongs_to_a_config,
    is_client,
    is_in_launcher_package,
    role_of,
)
from reingest.drift.tree import Tree


def changed_shared_code(
    source: Tree, measured: list[Inputs], spans: Iterable[tuple[Tree, Tree]]
) -> list[str]:
    """List the clients, then the shared scripts, that changed within any span of main's history.

    Each span is a tree and a later one. `measured` holds the points as `source` had them.
    """
    points = [inputs.point for inputs in measured]
    shared = {path for inputs in measured for path in inputs.shared_paths}
    launchers = {path for path in shared if not belongs_to_a_config(path)}
    mentions: Mentions | None = None
    clients: set[str] = set()
    scripts: set[str] = set()
    for before, after in spans:
        for path in before.differing(after):
            role = role_of(path, before, points)
            if path in launchers or (role is Role.SHARED and is_in_launcher_package(path, before)):
                scripts.update(_if_edited(path, before, after))
            elif role is Role.SHARED and is_client(path, before, points):
                clients.update(_if_edited(path, before, after))
            elif role is Role.SHARED and path.endswith((*SHELL, ".py")):
                mentions = mentions or Mentions(source, measured)
                if mentions.names(path):
                    scripts.update(_if_edited(path, before, after))
    return [
        *(f"client: {path}" for path in sorted(clients)),
        *(f"shared: {path}" for path in sorted(scripts)),
    ]


def _if_edited(path: str, before: Tree, after: Tree) -> Iterator[str]:
    """Yield the path, unless the file is new, or was only moved or given other comments."""
    if was := before.files.get(path):
        places = [path] if path in after.files else after.named(path.rpartition("/")[2])
        if all(meaning(path, after.files[place]) != meaning(path, was) for place in places):
            yield path
