"""Reading the tables in the app's TypeScript as data, without running it."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)
    | (?P<word> '(?:[^'\\\n]|\\.)*+' | "(?:[^"\\\n]|\\.)*+" | `[^`]*+` | [\w.$]++ ) (?P<key>\s*+:)?
    | (?P<mark>[][{}(),])""",
    re.VERBOSE | re.DOTALL,
)


def leaves(source: str, constant: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields each string or `true` in the object literal `constant`, with the keys that lead to it.

    The key of an object in an array is its offset in `source`.
    """
    start = re.search(rf"(?m)^(?:export )?const {constant}\b[^=]{{0,200}}=\s*\{{", source)
    if start is None:
        return
    keys = [""]
    for token in _TOKEN.finditer(source, start.end()):
        word, mark = token["word"], token["mark"]
        if token["key"]:
            keys[-1] = word.strip("'\"")
        elif word and (word[0] in "'\"" or word == "true"):
            yield tuple(filter(None, keys)), word.strip("'\"")
        elif mark == ",":
            keys[-1] = ""
        elif mark in ("{", "[", "("):
            if mark == "{" and not keys[-1]:
                keys[-1] = str(token.start())
            keys.append("")
        elif mark:
            keys.pop()
            if not keys:
                return


def table(source: str, constant: str, *field: str) -> dict[str, str]:
    """Each key of the constant with its value, or with that of one of its fields."""
    return {
        path[0]: value for path, value in leaves(source, constant) if path and path[1:] == field
    }
