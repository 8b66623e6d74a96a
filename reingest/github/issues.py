"""Issues."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasPath, Field

from reingest.github.models import Resource, Text
from reingest.http.transport import Transport


class Issue(Resource):
    number: int
    state: str
    body: Text = ""
    author: str = Field("", validation_alias=AliasPath("user", "login"))
    html_url: str

    @property
    def is_open(self) -> bool:
        return self.state == "open"


class Issues:
    def __init__(self, transport: Transport, repo: str) -> None:
        self._http = transport
        self._path = f"/repos/{repo}/issues"

    def oldest_first(self, **filters: str) -> Iterator[Issue]:
        """Yields open and closed issues. GitHub lists PRs among them, which are left out."""
        params = {"state": "all", "sort": "created", "direction": "asc", **filters}
        listed = self._http.pages(self._path, params)
        return (Issue.model_validate(each) for each in listed if "pull_request" not in each)

    def create(self, title: str, body: str, label: str) -> Issue:
        fields = {"title": title, "body": body, "labels": [label]}
        return Issue.model_validate(self._http.write("POST", self._path, fields, is_guarded=True))

    def edit(self, number: int, **fields: Any) -> Issue:
        return Issue.model_validate(self._http.write("PATCH", f"{self._path}/{number}", fields))
