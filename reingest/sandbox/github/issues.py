"""Issues, which share their numbers with pull requests."""

from dataclasses import dataclass, field
from datetime import datetime

from reingest.sandbox.github.model import REPO, WEB, Account


@dataclass(eq=False)
class Issue:
    number: int
    title: str
    body: str | None
    author: Account
    created_at: datetime
    updated_at: datetime
    labels: list[str] = field(default_factory=list)
    closed_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.closed_at is None

    @property
    def url(self) -> str:
        return f"{WEB}/{REPO}/issues/{self.number}"
