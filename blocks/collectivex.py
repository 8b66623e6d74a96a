"""The block that holds the CollectiveX database's URL and the cache-purge secret."""

import os
from typing import Any

from prefect.blocks.core import Block

from blocks.configuration import BLOCK_NAME, stored_fields
from blocks.looks import logo_url
from reingest.collectivex.access import Access
from reingest.settings import from_environment, validated


class ReingestCollectivex(Block, Access):
    """Where CollectiveX results are stored. Until the URL is set, the schedule does nothing."""

    _block_type_name = "Reingest CollectiveX"
    _logo_url = logo_url()


def load() -> Access:
    """Variables win over the block."""
    return validated(Access, _values())


def has_database() -> bool:
    return "collectivex_database_url" in _values()


def _values() -> dict[str, Any]:
    return stored_fields(ReingestCollectivex) | from_environment(Access, os.environ)


def save(changes: dict[str, str]) -> Access:
    """Keeps the stored fields that `changes` does not name."""
    access = validated(Access, stored_fields(ReingestCollectivex) | changes)
    if changes:
        ReingestCollectivex(**dict(access)).save(BLOCK_NAME, overwrite=True)
    return access
