"""The expression language of GitHub Actions: `if:` conditions and `${{ }}` templates."""

import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from reingest.errors import Failure

STRING = r"'(?:[^']|'')*'"
NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
NAME = r"[A-Za-z_][\w-]*"
TOKEN = re.compile(rf"{STRING}|{NUMBER}|{NAME}|&&|\|\||[<>=!]=|\S")
TEMPLATE = re.compile(rf"\$\{{\{{((?:{STRING}|[^'])*?)\}}\}}")
KEYWORDS = {"true": True, "false": False, "null": None}
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
BINARY_OPERATORS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="))  # by precedence
STATUS_FUNCTIONS = ("always", "success", "failure", "cancelled")


class WorkflowError(Failure):
    """A workflow is invalid, or uses a feature that the runner does not implement."""


@dataclass(frozen=True)
class Scope:
    contexts: Mapping[str, Any]
    status: str = "success"  # of the preceding steps or jobs: success, failure or skipped


Expression = Callable[[Scope], Any]


def evaluate_expression(source: str, scope: Scope) -> Any:
    return _compile_expression(source)(scope)


def evaluate_condition(condition: object, scope: Scope) -> bool:
    """Evaluate an `if:` value. Without a status function, it also requires `success()`."""
    return _is_truthy(_compile_condition(to_string(condition))(scope))


def render_template(template: object, scope: Scope) -> str:
    """Convert a YAML scalar to a string, and replace each `${{ }}` in it with its value."""
    return TEMPLATE.sub(
        lambda match: to_string(evaluate_expression(match[1], scope)), to_string(template)
    )


def render_mapping(templates: Mapping[str, object] | None, scope: Scope) -> dict[str, str]:
    return {name: render_template(value, scope) for name, value in (templates or {}).items()}


def to_string(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


@cache
def _compile_expression(source: str) -> Expression:
    return _Parser(source).parse()


@cache
def _compile_condition(condition: str) -> Expression:
    template = TEMPLATE.fullmatch(condition.strip())
    source = (template[1] if template else condition) or "success()"
    has_status_function = any(f"{name}()" in source.lower() for name in STATUS_FUNCTIONS)
    return _compile_expression(source if has_status_function else f"success() && ({source})")


class _Parser:
    """A recursive descent parser that compiles an expression to closures."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._tokens: list[str] = ["", *reversed(TOKEN.findall(source))]  # "" marks the end

    def parse(self) -> Expression:
        expression = self._parse_binary()
        self._expect("")
        return expression

    def _parse_binary(self, precedence: int = 0) -> Expression:
        if precedence == len(BINARY_OPERATORS):
            return self._parse_unary()
        left = self._parse_binary(precedence + 1)
        while self._tokens[-1] in BINARY_OPERATORS[precedence]:
            left = _compile_binary(self._tokens.pop(), left, self._parse_binary(precedence + 1))
        return left

    def _parse_unary(self) -> Expression:
        if self._accept("!"):
            operand = self._parse_unary()
            return lambda scope: not _is_truthy(operand(scope))
        expression = self._parse_primary()
        while self._tokens[-1] in (".", "["):
            expression = _compile_call(_get_property, [expression, self._parse_key()])
        return expression

    def _parse_key(self) -> Expression:
        if self._accept("."):
            name = self._expect(rf"{NAME}|\*")
            return lambda scope: name
        self._expect(r"\[")
        key = self._parse_binary()
        self._expect(r"\]")
        return key

    def _parse_primary(self) -> Expression:
        if self._accept("("):
            expression = self._parse_binary()
            self._expect(r"\)")
            return expression
        token = self._expect(f"{STRING}|{NUMBER}|{NAME}")
        if token.startswith("'"):
            text = token[1:-1].replace("''", "'")
            return lambda scope: text
        if token in KEYWORDS or re.fullmatch(NUMBER, token):
            value = json.loads(token)
            return lambda scope: value
        if self._accept("("):
            return self._parse_call(token.lower())
        return lambda scope: _get_property(scope.contexts, token)

    def _parse_call(self, name: str) -> Expression:
        arguments: list[Expression] = []
        while not self._accept(")"):
            if arguments:
                self._expect(",")
            arguments.append(self._parse_binary())
        if name in STATUS_FUNCTIONS:
            return lambda scope: name in ("always", scope.status)
        if name not in FUNCTIONS:
            raise WorkflowError(f"unsupported function {name}() in `{self._source.strip()}`")
        return _compile_call(FUNCTIONS[name], arguments)

    def _accept(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _expect(self, pattern: str) -> str:
        if not re.fullmatch(pattern, self._tokens[-1]):
            token = self._tokens[-1] or "end"
            raise WorkflowError(f"unexpected {token} in `{self._source.strip()}`")
        return self._tokens.pop()


def _compile_binary(symbol: str, left: Expression, right: Expression) -> Expression:
    if symbol == "&&":
        return lambda scope: right(scope) if _is_truthy(value := left(scope)) else value
    if symbol == "||":
        return lambda scope: value if _is_truthy(value := left(scope)) else right(scope)
    return lambda scope: _compare(symbol, left(scope), right(scope))


def _compile_call(function: Callable[..., Any], arguments: list[Expression]) -> Expression:
    return lambda scope: function(*[argument(scope) for argument in arguments])


class _FilteredArray(list[Any]):
    """The result of `.*`. A property access applies to each of its elements."""


def _get_property(value: Any, key: Any) -> Any:
    if isinstance(value, _FilteredArray):
        properties = (_get_property(element, key) for element in value)
        return _FilteredArray(element for element in properties if element is not None)
    if isinstance(value, dict):
        if key == "*":
            return _FilteredArray(value.values())
        if key in value:
            return value[key]
        return next((value[name] for name in value if _compare("==", name, key)), None)
    if isinstance(value, list):
        if key == "*":
            return _FilteredArray(value)
        return value[key] if key in range(len(value)) else None
    return None


def _is_truthy(value: Any) -> bool:
    return isinstance(value, list | dict) or bool(value)


def _compare(symbol: str, left: Any, right: Any) -> bool:
    """Compare two strings ignoring case, and any other operands as numbers."""
    if isinstance(left, str) and isinstance(right, str):
        return bool(COMPARISONS[symbol](left.lower(), right.lower()))
    return bool(COMPARISONS[symbol](_to_number(left), _to_number(right)))


def _to_number(value: Any) -> float:
    try:
        return float(value or 0) if not isinstance(value, list | dict) else math.nan
    except ValueError:
        return math.nan


def _contains(container: Any, item: Any) -> bool:
    if isinstance(container, list):
        return any(_compare("==", element, item) for element in container)
    return _to_lower(item) in _to_lower(container)


def _to_lower(value: Any) -> str:
    return to_string(value).lower()


def _parse_json(text: Any) -> Any:
    try:
        return json.loads(to_string(text))
    except ValueError:
        raise WorkflowError(f"the argument of fromJSON() is not JSON: {text!r}") from None


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "contains": _contains,
    "startswith": lambda text, prefix: _to_lower(text).startswith(_to_lower(prefix)),
    "endswith": lambda text, suffix: _to_lower(text).endswith(_to_lower(suffix)),
    "format": lambda text, *values: text.format(*map(to_string, values)),
    "join": lambda array, separator=",": separator.join(map(to_string, array or [])),
    "tojson": lambda value: json.dumps(value, indent=2),
    "fromjson": _parse_json,
}
