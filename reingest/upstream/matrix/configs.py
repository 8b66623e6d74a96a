"""The master configs of a commit, wherever that commit keeps them."""

import re
from collections.abc import KeysView, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import pygit2

from reingest.documents.yaml import load_yaml
from reingest.errors import BadInput, Unreadable
from reingest.git.history import Commit, entry_at

Config = Mapping[str, Any]

MASTER_FILES = ("amd-master.yaml", "nvidia-master.yaml")
# The benchmark project's root and its config folder, newest layout first.
_LAYOUTS = (("inferencex-e2e/", "inferencex-e2e/configs"), ("", "configs"), ("", ".github/configs"))
_CONFIG_START = re.compile(rb"(?m)^(?=[\w.-]+:[ \t]*(?:#.*)?$)")
# An anchor, a directive, or the start or end of a document.
_SPANS_CONFIGS = re.compile(rb"(?m)[\s\[{,]&\w|^(?:&|%|---|\.\.\.)")
_MOST_BYTES_BY_CONFIG = 1024 * 1024  # a file this small cannot pass the limit on values


class UnknownKey(BadInput):
    """A config key, or a pattern, names no config."""


@dataclass(frozen=True)
class MasterConfigs:
    """The configs by key. Commits share parsed files, so never change a config in place."""

    configs: Mapping[str, Config]
    root: str = ""
    """What the benchmark project's paths start with: nothing, or a folder and a slash."""
    folder: str = "configs"

    @classmethod
    def at(cls, commit: Commit) -> "MasterConfigs":
        root, folder = find_layout(commit)
        configs: dict[str, Config] = {}
        for path, blob in _master_files(commit, folder).items():
            parsed = _parse(blob, path)
            if repeated := sorted(parsed.keys() & configs.keys()):
                raise Unreadable(f"{path} repeats the config key {repeated[0]} of another file")
            configs |= parsed
        return cls(configs, root, folder)

    def __contains__(self, key: str) -> bool:
        return key in self.configs

    def __getitem__(self, key: str) -> Config:
        if key not in self.configs:
            raise self._unknown(key)
        return self.configs[key]

    def get(self, key: str) -> Config | None:
        return self.configs.get(key)

    def keys(self) -> KeysView[str]:
        return self.configs.keys()

    def matching(self, pattern: str) -> list[str]:
        """Returns the keys that an exact key or a `*` pattern names, if any, in file order."""
        if "*" not in pattern:
            return [pattern] if pattern in self.configs else []
        # Atomic groups take each part's first occurrence, so many stars cannot backtrack for ever.
        first, *middle, last = map(re.escape, pattern.split("*"))
        whole = re.compile(first + "".join(f"(?>.*?{part})" for part in middle) + f".*{last}")
        return [key for key in self.configs if whole.fullmatch(key)]

    def resolve(self, *patterns: str) -> list[str]:
        """Returns the keys that the patterns name, each once. Every pattern has to name one."""
        keys: list[str] = []
        for pattern in patterns:
            if not (matches := self.matching(pattern)):
                raise self._unknown(pattern)
            keys += matches
        return list(dict.fromkeys(keys))

    def nearest(self, key: str) -> list[str]:
        return get_close_matches(key.lower(), self.configs)

    def _unknown(self, key: str) -> UnknownKey:
        nearest = self.nearest(key)
        hint = f"; the nearest are {', '.join(nearest)}" if nearest else ""
        return UnknownKey(f"{key} names no config in {self.folder}{hint}")


def find_layout(commit: Commit) -> tuple[str, str]:
    """Returns the benchmark project's root and its config folder, without parsing anything."""
    for root, folder in _LAYOUTS:
        if _master_files(commit, folder):
            return root, folder
    folders = ", ".join(folder for _, folder in _LAYOUTS)
    raise Unreadable(f"commit {commit.short_id} has no {' or '.join(MASTER_FILES)} in {folders}")


def _master_files(commit: Commit, folder: str) -> dict[str, pygit2.Blob]:
    entries = {f"{folder}/{name}": entry_at(commit, f"{folder}/{name}") for name in MASTER_FILES}
    return {path: entry for path, entry in entries.items() if isinstance(entry, pygit2.Blob)}


@lru_cache(maxsize=32)  # blobs hash and compare by id
def _parse(blob: pygit2.Blob, path: str) -> dict[str, Config]:
    document = _parse_by_config(blob.data) or load_yaml(blob.data, path) or {}
    if not isinstance(document, dict):
        raise Unreadable(f"{path} is not a mapping from config keys to configs")
    for key, config in document.items():
        if not isinstance(key, str) or not isinstance(config, dict):
            raise Unreadable(f"{key} in {path} is not a config")
    return document


def _parse_by_config(text: bytes) -> dict[str, Config] | None:
    """Parses each config alone, so that a scan of many commits parses only what changed.

    Returns None where that might read differently from the whole file.
    """
    if len(text) > _MOST_BYTES_BY_CONFIG or _SPANS_CONFIGS.search(text):
        return None
    blocks = [_parse_block(block) for block in _CONFIG_START.split(text)]
    if None in blocks:
        return None
    return {key: config for block in blocks if block for key, config in block.items()}


@lru_cache(maxsize=2048)
def _parse_block(block: bytes) -> dict[str, Config] | None:
    try:
        parsed = load_yaml(block, "a config")
    except Unreadable:
        return None
    return {} if parsed is None else parsed if isinstance(parsed, dict) else None
