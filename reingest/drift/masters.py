"""Only the wanted keys of the master configs. Drift reads four commits, and parsing their whole
files would take several times as long as all the rest."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from reingest.documents.yaml import load_yaml
from reingest.errors import Unreadable
from reingest.git.history import Commit, read_file
from reingest.upstream.matrix.configs import MASTER_FILES, MasterConfigs, find_layout

_BLOCK_START = re.compile(rb"\n(?=[^\s#])")
_RARE_LINE_BREAKS = [mark.encode() for mark in "\r\x85\u2028\u2029"]  # YAML takes these too
_PLAIN_KEY = re.compile(rb"([\w.-]+):\s")


def configs_at(commit: Commit, patterns: Sequence[str]) -> MasterConfigs:
    try:
        return _excerpt(commit, patterns)
    except Unreadable:  # such as an alias of another key's anchor
        return MasterConfigs.at(commit)


def _excerpt(commit: Commit, patterns: Sequence[str]) -> MasterConfigs:
    root, folder = find_layout(commit)
    blocks: dict[str, bytes] = {}
    for name in MASTER_FILES:
        text = b"\n" + (read_file(commit, f"{folder}/{name}") or b"")
        if any(mark in text.replace(b"\r\n", b"") for mark in _RARE_LINE_BREAKS):
            raise Unreadable(f"{name} has unusual line breaks")
        preamble, *parts = _BLOCK_START.split(text)
        if load_yaml(preamble, name) is not None:
            raise Unreadable(f"{name} is indented")
        for block in parts:
            match = _PLAIN_KEY.match(block)
            if match is None or match[1].decode() in blocks:
                raise Unreadable(f"{name} has a key that is not plain, or is repeated")
            blocks[match[1].decode()] = block
    names = MasterConfigs({key: {} for key in blocks}, root, folder)
    wanted = {key for pattern in patterns for key in names.matching(pattern)}
    configs = {key: _parse(blocks[key], key) for key in wanted}
    if not all(isinstance(config, dict) for config in configs.values()):
        raise Unreadable("a key holds no config")
    return replace(names, configs=configs)


@lru_cache(maxsize=4096)  # few configs differ between the four commits
def _parse(block: bytes, key: str) -> Any:
    return load_yaml(block + b"\n", key).get(key)
