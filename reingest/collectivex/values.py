"""JSON as the dashboard's JavaScript sees it, and what may not stand anywhere in a document."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeGuard

from reingest import limits
from reingest.collectivex import rules
from reingest.findings import Finding, FindingKind
from reingest.findings.collectivex import (
    HOST_KEY,
    IP_ADDRESS,
    NOT_JSON,
    UNSTORABLE_VALUE,
)

HOST_KEYS = {"host", "hosts", "hostname", "nodelist", "slurm_nodelist", "master_addr"}
_IP_ADDRESS = re.compile(r"(?<![0-9.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![0-9.])")
_NOT_IN_JSONB = re.compile("[\x00\ud800-\udfff]")
_LARGEST_EXACT_INTEGER = 2**53 - 1


def parse(data: bytes) -> Any:
    return json.loads(data.decode("utf-8-sig"), parse_constant=_refuse_constant)


def compact(document: Any) -> str:
    """Returns the JSON that is stored. It has only what the rules saw, and no shadowed key."""
    return json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def dig(value: Any, path: str) -> Any:
    """Returns the value at a dotted path, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def is_number(value: Any) -> TypeGuard[float]:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def is_integer(value: Any, at_least: int = -_LARGEST_EXACT_INTEGER) -> bool:
    """Whether JavaScript takes the value for a whole number: 1.0 is one, and true is not."""
    return is_number(value) and value % 1 == 0 and at_least <= value <= _LARGEST_EXACT_INTEGER


def is_text_or_absent(value: Any) -> bool:
    return value is None or isinstance(value, str)


class NotJson(Exception):
    def __init__(self, path: str, cause: str) -> None:
        self.finding = rules.broken(NOT_JSON, path, cause)


@dataclass
class Document:
    """A parsed file. Its keys and texts are gathered once, and located only when at fault."""

    path: str
    content: Any
    _keys: set[str] = field(default_factory=set)
    _texts: set[str] = field(default_factory=set)
    _overflows: bool = False

    @classmethod
    def load(cls, path: str, data: bytes) -> "Document":
        try:
            document = cls(path, parse(data))
            document._gather()
        except RecursionError:
            raise NotJson(path, f"it nests deeper than {limits.NESTING_DEPTH} levels") from None
        except ValueError as error:
            raise NotJson(path, str(error)) from None
        return document

    def private_details(self) -> list[Finding]:
        """Finds IP addresses and host names. It says where they are, and never repeats them."""
        addresses = set(filter(_IP_ADDRESS.search, self._texts))
        keys = {key for key in self._keys if key.lower() in HOST_KEYS}
        findings = []
        if addresses:
            findings.append(self._locate(IP_ADDRESS, lambda _, value: _is_among(value, addresses)))
        if keys:
            findings.append(self._locate(HOST_KEY, lambda key, _: key in keys))
        return findings

    def unstorable_values(self) -> list[Finding]:
        texts = set(filter(_NOT_IN_JSONB.search, self._texts | self._keys))
        if not texts and not self._overflows:
            return []

        def at_fault(key: str, value: Any) -> bool:
            return key in texts or _is_among(value, texts) or value in (math.inf, -math.inf)

        return [self._locate(UNSTORABLE_VALUE, at_fault)]

    def _gather(self) -> None:
        level = [self.content]
        for _ in range(limits.NESTING_DEPTH + 1):
            below: list[Any] = []
            for value in level:
                kind = type(value)
                if kind is float:
                    self._overflows |= math.isinf(value)
                elif kind is dict:
                    self._keys.update(value)
                    below.extend(value.values())
                elif kind is list:
                    below.extend(value)
                elif kind is str:
                    self._texts.add(value)
            if not below:
                return
            level = below
        raise RecursionError

    def _locate(self, rule: FindingKind, at_fault: Callable[[str, Any], bool]) -> Finding:
        places = [place for place, key, value in _members(self.content) if at_fault(key, value)]
        return rules.broken(rule, self.path, *(f"at {p.removeprefix('.')}" for p in places))


def _members(parent: Any, place: str = "") -> Iterator[tuple[str, str, Any]]:
    """Yields the place, key and value of everything below `parent`."""
    children = []
    if isinstance(parent, dict):
        children = [(f"{place}.{key}", key, value) for key, value in parent.items()]
    elif isinstance(parent, list):
        children = [(f"{place}[{index}]", "", value) for index, value in enumerate(parent)]
    for child in children:
        yield child
        yield from _members(child[2], child[0])


def _is_among(value: Any, texts: set[str]) -> bool:
    return isinstance(value, str) and value in texts


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
