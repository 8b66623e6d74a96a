"""The changes that contributors make to InferenceX's files."""

import re
from collections.abc import Sequence

from reingest.sandbox.github.store import Store
from reingest.sandbox.upstream import configs
from reingest.sandbox.upstream.configs import Config
from reingest.sandbox.upstream.mixes import Mix
from reingest.sandbox.wire import Json


class Edit:
    """Files as they will be after a commit on top of `sha`."""

    def __init__(self, store: Store, mix: Mix, sha: str) -> None:
        self._store, self._mix, self._sha = store, mix, sha
        self.files: dict[str, str | None] = {}

    def read(self, path: str) -> str:
        return self.files.get(path) or (self._store.read(self._sha, path) or b"").decode()

    def write(self, path: str, text: str | None) -> None:
        self.files[path] = text

    def field(self, key: str, field: str) -> str | None:
        return configs.value_of(self.read(Config.named(key, self._mix).master), key, field)

    def set_field(self, key: str, field: str, value: object) -> None:
        """Adds the config, if it is new."""
        config = Config.named(key, self._mix)
        master = self.read(config.master)
        if f"\n{key}:\n" not in f"\n{master}":
            master += config.block()
            self.write(config.program, config.program_text())
        self.write(config.master, configs.rewrite(master, key, field, str(value)))

    def remove_config(self, key: str) -> None:
        master = Config.named(key, self._mix).master
        self.write(master, configs.without(self.read(master), key))

    def retune(self, key: str, memory_share: float = 0.92) -> None:
        """Change a server argument, in the script or the recipe."""
        config = Config.named(key, self._mix)
        self.write(config.program, config.program_text(memory_share=memory_share))

    def append(self, text: str) -> None:
        self.write(self._mix.changelog, f"{self.read(self._mix.changelog)}\n{text}")

    def relink_first_entry(self) -> None:
        changelog = self.read(self._mix.changelog)
        fixed = re.sub(r"(?<=/pull/)\d+", lambda link: str(int(link[0]) + 1), changelog, count=1)
        self.write(self._mix.changelog, fixed)

    def replace_in_changelog(self, old: str, new: str) -> None:
        self.write(self._mix.changelog, self.read(self._mix.changelog).replace(old, new))


def entries_in(changelog: bytes) -> list[str]:
    """Split a changelog into the texts of its entries, each ending in one newline."""
    parts = re.split(r"(?m)^(?=- config-keys:)", changelog.decode())
    return [part.rstrip("\n") + "\n" for part in parts[1:]]


def entry_text(keys: Sequence[str], description: str, link: str, fields: Json) -> str:
    return as_text(
        {"config-keys": list(keys), **fields, "description": [description], "pr-link": link}
    )


def as_text(entry: Json) -> str:
    return re.sub(r"(?m)^  - ", "    - ", configs.dump([entry]))
