"""The blocks that hold the credentials and the settings. Their fields are the core's own."""

import os
from collections.abc import Mapping
from typing import Any

from prefect import get_client
from prefect.blocks.core import Block
from prefect.exceptions import ObjectNotFound

from blocks.looks import logo_url
from reingest.settings import Credentials, Settings, configure, fields_of, filled_in

BLOCK_NAME = "default"


class ReingestCredentials(Block, Credentials):
    """The GitHub tokens that reingest works with. `reingest doctor` checks them."""

    _block_type_name = "Reingest Credentials"
    _logo_url = logo_url()


class ReingestSettings(Block, Settings):
    """Where reingest works, and how. REINGEST_* variables win over these."""

    _block_type_name = "Reingest Settings"
    _logo_url = logo_url()


def stored_values() -> dict[str, Any]:
    """The fields of both blocks, unvalidated: `Block.load` would quote a bad token in its error."""
    return stored_fields(ReingestSettings) | stored_fields(ReingestCredentials)


def load(overrides: Mapping[str, str] | None = None) -> tuple[Settings, Credentials]:
    return configure(stored_values(), os.environ, overrides or {})


def save(settings: Settings, credentials: Credentials) -> None:
    ReingestSettings(**dict(settings)).save(BLOCK_NAME, overwrite=True)
    ReingestCredentials(**dict(credentials)).save(BLOCK_NAME, overwrite=True)


def stored_fields(block: type[Block]) -> dict[str, Any]:
    return fields_of(block, filled_in(stored_document(block.get_block_type_slug())))


def stored_document(slug: str) -> dict[str, Any]:
    try:
        with get_client(sync_client=True) as client:
            return client.read_block_document_by_name(BLOCK_NAME, slug).data
    except ObjectNotFound:
        return {}
