"""Notices under `reingest serve --once`, whose server and database may last for one round only."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from prefect import get_client
from prefect.client.schemas.actions import VariableCreate

from reingest.cache import DiskCache
from tasks.runtime import notices
from tasks.runtime.listing import every

CACHE_KEY = "the notices of earlier rounds"


@contextmanager
def remembering_notices(cache: DiskCache) -> Iterator[None]:
    """Takes over the record of notices from the last round, and leaves it for the next.

    The record holds the text of notices and the names of blocks, so it has no secret.
    """
    earlier = json.loads(cache.get(CACHE_KEY) or "{}")
    _restore(earlier)
    reset = notices.server_is_temporary.set(True)
    try:
        yield
    finally:
        notices.server_is_temporary.reset(reset)
        record = {
            each["name"]: {
                "value": each["value"],
                "is_unsent": notices.UNSENT in each["tags"],
                "created": earlier.get(each["name"], each)["created"],
            }
            for each in _stored()
        }
        cache.put(CACHE_KEY, json.dumps(record).encode())


def _restore(record: dict[str, Any]) -> None:
    known = {each["name"] for each in _stored()}
    with get_client(sync_client=True) as client:
        for name, notice in record.items():
            kept = notices.TRIED_FOR if notice["is_unsent"] else notices.REMEMBERED_FOR
            age = datetime.now(UTC) - datetime.fromisoformat(notice["created"])
            if name not in known and age <= kept:
                tags = [notices.UNSENT] if notice["is_unsent"] else []
                client.create_variable(VariableCreate(name=name, value=notice["value"], tags=tags))


def _stored() -> list[Any]:
    return every("variables", variables={"name": {"like_": notices.PREFIX}})
