"""Commit statuses, as they were posted through the API."""

from dataclasses import dataclass
from datetime import datetime

STATES = ("error", "failure", "pending", "success")
MOST_FOR_A_CONTEXT = 1000
DESCRIPTION_CHARACTERS = 140


@dataclass(frozen=True)
class PostedStatus:
    state: str
    description: str | None
    target_url: str | None
    created_at: datetime
