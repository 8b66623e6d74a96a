"""The PR's own edits to everything but the keys' configs, scripts and recipes."""

from functools import cached_property

from reingest.drift.evidence import hunk, settings_hunk
from reingest.drift.inputs import Inputs
from reingest.drift.meaning import meaning
from reingest.drift.mentions import Mentions
from reingest.drift.paths import Role, role_of
from reingest.drift.runners import reached_settings, runners_path
from reingest.drift.tree import File
from reingest.drift.versions import Versions


class Surroundings:
    """`measured` holds the points as the source saw them, and `pairs` those that were compared:
    as expected, and as the head has them."""

    def __init__(
        self, versions: Versions, measured: list[Inputs], pairs: list[tuple[Inputs, Inputs]]
    ) -> None:
        self.unclear: dict[str, str] = {}
        # Whether the PR edited something that some job reads, if not one of these keys' jobs.
        self.others_edited = False

        self._expected, self._head = versions.replay.expected, versions.head
        self._points = [inputs.point for inputs in measured]
        self._pairs = pairs
        everywhere = [*measured, *(inputs for pair in pairs for inputs in pair)]
        self._shared = {path for inputs in everywhere for path in inputs.shared_paths}
        self._own = {path for inputs in everywhere for path in inputs.own_paths}
        self._compared = _compared_paths(pairs)
        for path in versions.edited_paths:
            self._judge(path)

    def shared_among(self, paths: list[str]) -> list[str]:
        return [
            path
            for path in paths
            if path in self._shared or role_of(path, self._head, self._points) is Role.SHARED
        ]

    def _judge(self, path: str) -> None:
        role = role_of(path, self._head, self._points)
        if role is Role.PROSE and path not in self._shared:
            return
        was, now = self._expected.files.get(path), self._head.files.get(path)
        in_place = was is not None and now is not None and was.mode == now.mode
        new_mode = was is not None and now is not None and not in_place
        if (in_place or new_mode) and role is Role.MASTER:
            self.others_edited = True
        elif in_place and meaning(path, was) == meaning(path, now):
            return
        elif in_place and path == runners_path(self._head):
            self._judge_runners(path)
        elif self._may_matter(path, role) or (new_mode and path in self._own):
            self.unclear[path] = f"{path}\n{_difference(path, was, now)}"
        elif role is not Role.UNUSED:
            self.others_edited = True

    def _judge_runners(self, path: str) -> None:
        for label in sorted({point.fields["runner"] for point in self._points}):
            was, now = (reached_settings(tree, label) for tree in (self._expected, self._head))
            if was != now:
                self.unclear[f"{path} {label}"] = f"{path}, for {label}\n{settings_hunk(was, now)}"

    def _may_matter(self, path: str, role: Role) -> bool:
        if path in self._shared or self._mentions.names(path):
            return True
        if path in self._own:
            return path not in self._compared
        if role is Role.UNUSED:
            return self._mentions.names_a_folder_of(path)
        return role in (Role.SHARED, Role.MASTER)

    @cached_property
    def _mentions(self) -> Mentions:
        return Mentions(self._head, [now for _, now in self._pairs])


def _compared_paths(pairs: list[tuple[Inputs, Inputs]]) -> set[str]:
    """The scripts and recipes that were compared for every point that uses them."""
    compared: set[str] = set()
    unresolved: set[str] = set()
    for was, now in pairs:
        (unresolved if was.fault or now.fault else compared).update(was.own_paths, now.own_paths)
    return compared - unresolved


def _difference(path: str, was: File | None, now: File | None) -> str:
    notes = []
    if was is None or now is None:
        notes.append("added" if now else "deleted")
    elif was.mode != now.mode:
        notes.append(f"mode {was.mode:o} -> {now.mode:o}")
    if any(file and b"\0" in file.data for file in (was, now)):
        notes.append(f"binary content {now.id if now else ''}")
    elif content := hunk(meaning(path, was), meaning(path, now)):
        notes.append(content)
    return "\n".join(notes)
