"""YAML from other people, parsed within the limits."""

import re
import sys
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import yaml

from reingest import limits
from reingest.errors import Unreadable
from reingest.limits import refuse_oversized, too_deep

# libyaml reports these as a stray character, or as a fault of the next line.
_LEFT_BY_EDITORS = {
    rb"(?m)^ *\t": "is indented with a tab",
    rb":\xc2\xa0": "has a no-break space after a colon",
    rb"(?m)^```": "is a Markdown fence",
}


def load_yaml(data: bytes, name: str, *, literal: bool = False) -> Any:
    """`literal` refuses a repeated key and an alias, so that every value stands in the text."""
    measure_yaml(data, name, aliases=not literal)
    with _yaml_faults(data, name):
        return yaml.load(data, _UniqueKeyLoader if literal else _Loader)


def measure_yaml(data: bytes, name: str, *, aliases: bool = True) -> None:
    """Refuses bad syntax and what is past a limit, without building the document."""
    refuse_oversized(len(data), limits.YAML_BYTES, name)
    with _yaml_faults(data, name):
        _refuse_runaway_yaml(data, name, aliases=aliases)


@contextmanager
def _yaml_faults(data: bytes, name: str) -> Iterator[None]:
    try:
        yield
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise Unreadable(f"{name} is not valid YAML: {_slip(data)}{cause[:300]}") from None
    except (ArithmeticError, AttributeError, LookupError, TypeError):  # from PyYAML's constructors
        raise Unreadable(f"{name} is not valid YAML: a value does not fit its type") from None


def _slip(data: bytes) -> str:
    for pattern, fault in _LEFT_BY_EDITORS.items():
        if found := re.search(pattern, data):
            line = data.count(b"\n", 0, found.end()) + 1
            return f"its line {line} {fault}; "
    return ""


class _Extent(NamedTuple):
    values: int
    characters: int
    depth: int


def _refuse_runaway_yaml(data: bytes, name: str, *, aliases: bool) -> None:
    """Measure by events first: libyaml's composer overflows the C stack on deep nesting."""
    values = characters = deepest = 0
    anchored: dict[str | None, _Extent] = {}
    unclosed: list[tuple[str | None, int, int, int]] = []
    for event in yaml.parse(data, yaml.CSafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            values, characters = values + 1, characters + len(event.value)
            if event.anchor:
                anchored[event.anchor] = _Extent(1, len(event.value), 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values, characters, deepest))
            values, deepest = values + 1, len(unclosed)
            anchored[event.anchor] = _Extent(limits.YAML_VALUES, 0, 0)  # inside itself, endless
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, first_value, first_character, deepest_before = unclosed.pop()
            depth = deepest - len(unclosed)
            anchored[anchor] = _Extent(values - first_value, characters - first_character, depth)
            deepest = max(deepest, deepest_before)
        elif isinstance(event, yaml.AliasEvent):
            if not aliases:
                raise Unreadable(f"{name} uses the alias *{event.anchor}; write its value out")
            copy = anchored.get(event.anchor, _Extent(0, 0, 0))
            values, characters = values + copy.values, characters + copy.characters
            deepest = max(deepest, len(unclosed) + copy.depth)
            refuse_oversized(characters, limits.YAML_BYTES, f"with its aliases expanded, {name}")
        if deepest > limits.NESTING_DEPTH or values > limits.YAML_VALUES:
            raise too_deep(name) if deepest > limits.NESTING_DEPTH else _too_many_values(name)


def _too_many_values(name: str) -> Unreadable:
    limit = f"the limit of {limits.YAML_VALUES:,} values"
    return Unreadable(f"{name} holds more than {limit}, with its aliases expanded")


class _Loader(yaml.CSafeLoader):
    def construct_short_int(self, node: yaml.ScalarNode) -> int:
        """Python bounds decimals itself. Base 60 takes quadratic time, and hex cannot be shown."""
        if len(node.value) > sys.int_info.str_digits_check_threshold:
            raise yaml.MarkedYAMLError(problem="a number is too long", problem_mark=node.start_mark)
        return int(self.construct_yaml_int(node))


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_short_int)


class _UniqueKeyLoader(_Loader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is repeated", problem_mark=node.start_mark)
        return mapping
