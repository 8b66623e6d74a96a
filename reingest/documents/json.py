"""JSON from other people, parsed within the limits."""

import json
from typing import Any, NoReturn

from reingest import limits
from reingest.errors import Unreadable
from reingest.limits import refuse_oversized, too_deep

_CONTAINERS = frozenset((dict, list))


def _refuse_constant(constant: str) -> NoReturn:
    raise ValueError(f"it holds {constant}")


_LENIENT = json.JSONDecoder()
_STRICT = json.JSONDecoder(parse_constant=_refuse_constant)


def load_json(data: bytes, name: str, *, allow_nan: bool = True) -> Any:
    """Parse a document. Python writes NaN and Infinity, which JavaScript cannot read."""
    refuse_oversized(len(data), limits.JSON_BYTES, name)
    # Each value takes many times its text in memory, and nearly each follows one of these marks.
    if len(data) > limits.JSON_VALUES and sum(map(data.count, b",[{")) > limits.JSON_VALUES:
        raise Unreadable(f"{name} holds more than the limit of {limits.JSON_VALUES:,} values")
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")
        document = (_LENIENT if allow_nan else _STRICT).decode(text)
    except RecursionError:
        raise too_deep(name) from None
    except ValueError as error:
        raise Unreadable(f"{name} is not valid JSON: {error}") from None
    if b"[" in data or data.find(b"{", 1) > 0:  # else nothing is nested
        _refuse_deep_json(document, name)
    return document


def _refuse_deep_json(document: Any, name: str) -> None:
    level = [document] if type(document) in _CONTAINERS else []
    for _ in range(limits.NESTING_DEPTH):
        families = (parent.values() if type(parent) is dict else parent for parent in level)
        level = [
            child
            for children in families
            if not _CONTAINERS.isdisjoint(map(type, children))  # quick, and seldom true
            for child in children
            if type(child) in _CONTAINERS
        ]
        if not level:
            return
    raise too_deep(name)
