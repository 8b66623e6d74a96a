"""What a handler is given, and how it is found."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import ceil
from typing import Any, TypeVar
from urllib.parse import urlencode

from reingest.sandbox.github.model import (
    APP_REPO,
    REPO,
    Account,
    PullRequest,
    Refusal,
    invalid,
    not_found,
)
from reingest.sandbox.state import State
from reingest.sandbox.wire import Json, Request

Item = TypeVar("Item")
BOTH_REPOS = (REPO, APP_REPO)


@dataclass
class Call:
    state: State
    request: Request
    viewer: Account | None
    repo: str
    params: dict[str, str]
    reply_headers: dict[str, str] = field(default_factory=dict)

    @property
    def query(self) -> dict[str, str]:
        return self.request.query

    @property
    def api(self) -> str:
        return self.state.urls["api"]

    @property
    def url(self) -> str:
        return f"{self.api}/repos/{self.repo}"

    @property
    def user(self) -> Account:
        if self.viewer is None:
            raise Refusal(401, "Requires authentication")
        return self.viewer

    @property
    def body(self) -> Json:
        try:
            return dict(json.loads(self.request.body or b"{}"))
        except (ValueError, TypeError):
            raise Refusal(400, "Problems parsing JSON") from None

    @property
    def pr(self) -> PullRequest:
        return self.find(self.state.hub.pulls, "number")

    def require(self, name: str, kind: type[Item]) -> Item:
        value = self.body.get(name)
        if not isinstance(value, kind):
            raise invalid(f"{name} is missing or malformed")
        return value

    def find(self, items: dict[int, Item], param: str = "id") -> Item:
        key = self.params[param]
        if not key.isdecimal() or int(key) not in items:
            raise not_found()
        return items[int(key)]

    def page(self, items: Sequence[Item]) -> Sequence[Item]:
        size, number = min(self._number("per_page", 30), 100), self._number("page", 1)
        last = ceil(len(items) / size)
        links = {"prev": number - 1, "first": 1} if number > 1 else {}
        links |= {"next": number + 1, "last": last} if number < last else {}
        if links:
            self.reply_headers["Link"] = ", ".join(
                f"<{self.api}{self.request.path}?{urlencode({**self.query, 'page': page})}>"
                f'; rel="{relation}"'
                for relation, page in links.items()
            )
        return items[(number - 1) * size : number * size]

    def counted(
        self, name: str, items: Sequence[Item], shape: Callable[["Call", Item], Json]
    ) -> Json:
        return {"total_count": len(items), name: [shape(self, item) for item in self.page(items)]}

    def _number(self, name: str, default: int) -> int:
        value = self.query.get(name, "")
        return int(value) or default if value.isdecimal() else default


def parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise invalid(f"{text} is not an ISO 8601 date or time") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


# A handler returns a response, or a document to send with status 200.
Handler = Callable[[Call], Any]


@dataclass(frozen=True)
class Route:
    method: str
    pattern: re.Pattern[str]
    needs: str
    repos: tuple[str, ...]
    handler: Handler


class Routes(list[Route]):
    def on(
        self, line: str, needs: str = "metadata=read", repos: tuple[str, ...] = (REPO,)
    ) -> Callable[[Handler], Handler]:
        """The path is a repository's, unless `repos` is empty. `{name*}` spans slashes."""
        method, _, path = line.partition(" ")
        pattern = re.sub(
            r"{(\w+)(\*?)}", lambda m: f"(?P<{m[1]}>{(m[2] and '.') or '[^/]'}+)", path
        )

        def register(handler: Handler) -> Handler:
            self.append(Route(method, re.compile(pattern), needs, repos, handler))
            return handler

        return register
