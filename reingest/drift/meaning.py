"""Files and values as lines that are equal exactly when they mean the same."""

import ast
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

from reingest.documents.yaml import load_yaml
from reingest.drift.shell import code_lines
from reingest.drift.tree import File
from reingest.errors import Unreadable

Lines = tuple[str, ...]

SHELL = (".sh", ".bash", ".slurm", ".sbatch")
YAML = (".yaml", ".yml")


def written_lines(file: File | None) -> Lines:
    return tuple(file.text.split("\n")) if file else ()


@lru_cache(maxsize=256)
def meaning(path: str, file: File | None) -> Lines:
    """Still text of the file's own kind. Other kinds, and broken files, are kept as written."""
    if file is None or file.is_link:
        return written_lines(file)
    try:
        if path.endswith(SHELL):
            return tuple(code_lines(file.text))
        if path.endswith(YAML):
            return yaml_lines(document(path, file))
        if path.endswith(".py"):
            return _python_lines(file)
    except (Unreadable, SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    return written_lines(file)


@lru_cache(maxsize=256)
def document(path: str, file: File) -> Any:
    """The value is shared between callers, so it must never be changed in place."""
    return load_yaml(file.data, path)


def yaml_lines(value: Any) -> Lines:
    return tuple(yaml.dump(value, Dumper=_PlainDumper, width=2**30).split("\n"))


def settings(value: Any) -> Lines:
    """One `a.b: value` line for each setting. Unlike `==`, it tells 1 from true and from 1.0."""
    return tuple(sorted(_settings(value, "")))


def _settings(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            part = _part(key)
            yield from _settings(inner, f"{name}.{part}" if name else part)
    elif isinstance(value, list) and value:
        for index, inner in enumerate(value):
            yield from _settings(inner, f"{name}[{index}]")
    else:
        yield f"{name}: {sorted(map(repr, value)) if isinstance(value, set) else value!r}"


@lru_cache(maxsize=4096, typed=True)
def _part(key: Any) -> str:
    return key if isinstance(key, str) and key.replace("-", "_").isidentifier() else f"[{key!r}]"


def _python_lines(file: File) -> Lines:
    with warnings.catch_warnings(action="ignore"):  # about the file's style, not ours
        code = ast.unparse(ast.parse(file.data))
    shebang = [line for line in written_lines(file)[:1] if line.startswith("#!")]
    return (*shebang, *code.split("\n"))


class _PlainDumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """Text of several lines, such as a workflow's script, stays readable in a hunk."""
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
