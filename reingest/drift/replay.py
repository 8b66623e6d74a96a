"""Subtracting main: the tree that the head would be, had the PR only merged main in."""

from dataclasses import dataclass, replace

from reingest.drift import lines
from reingest.drift.meaning import meaning, written_lines
from reingest.drift.paths import CHANGELOG, belongs_to_a_config, is_master
from reingest.drift.tree import File, Tree, closest


@dataclass(frozen=True)
class Replay:
    expected: Tree
    contested: frozenset[str]
    """Paths where the PR and main conflicted, and the resolution is more than their two sides."""


def replay_main(old_main: Tree, source: Tree, new_main: Tree, head: Tree) -> Replay:
    """`old_main` and `new_main` are the commits of main that `source` and `head` build on."""
    files = dict(new_main.files)
    contested = set()
    for old_path in old_main.differing(source):
        path = _moved(old_path, old_main, new_main, head)
        versions = (
            old_main.files.get(old_path),
            source.files.get(old_path),
            files.get(path),
            head.files.get(path),
        )
        file, is_contested = _replay_file(path, *versions)
        if is_contested:
            contested.add(path)
        if file is None:
            files.pop(path, None)
        else:
            files[path] = file
    layout = source if source.config_folder != old_main.config_folder else new_main
    return Replay(replace(layout, files=files), frozenset(contested))


def _moved(path: str, old_main: Tree, new_main: Tree, head: Tree) -> str:
    """Where main has since put a file, or the folder of a file that the PR added."""
    is_new = path not in old_main.files
    tree = head if is_new else new_main
    if path in tree.files:
        return path
    folder, _, name = path.rpartition("/")
    if folder == old_main.config_folder:
        return f"{new_main.config_folder}/{name}"
    rerooted = path if old_main.root else new_main.root + path
    if is_new or rerooted in tree.files:
        return rerooted
    arrivals = closest(path, [p for p in tree.named(name) if p not in old_main.files])
    return arrivals[0] if len(arrivals) == 1 else path


def _replay_file(
    path: str, old_main: File | None, source: File | None, new_main: File | None, head: File | None
) -> tuple[File | None, bool]:
    if new_main in (old_main, source):
        return source, False
    if source is None or new_main is None:  # one side deleted what the other edited
        return source, source != head
    if path.endswith(CHANGELOG):
        return head, False
    versions = (old_main, source, new_main, head)
    strict = belongs_to_a_config(path)
    replayed = lines.replay(*map(written_lines, versions), strict=strict)
    # Many conflicts are only about comments. Masters are large, and are replayed key by key.
    if replayed.contested and not is_master(path):
        replayed = lines.replay(*(meaning(path, file) for file in versions), strict=strict)
    mode = new_main.mode if old_main and old_main.mode == source.mode else source.mode
    if head and replayed.lines == written_lines(head):
        return replace(head, mode=mode), False
    return File.holding(replayed.text, mode), replayed.contested
