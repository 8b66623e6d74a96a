"""The stored blocks, read without Prefect, whose import alone takes more than a second."""

import json
import os
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from reingest.cli.server import access
from reingest.cli.server.home import ServerHome

SETTINGS, CREDENTIALS, COLLECTIVEX = (
    f"reingest-{name}" for name in ("settings", "credentials", "collectivex")
)
_DOCUMENTS = """
    select block_type.slug, block_document.data
    from block_document join block_type on block_type.id = block_document.block_type_id
    where block_document.name = 'default'
"""


def stored_values(home: Path, *slugs: str) -> dict[str, Any]:
    """Returns the fields of these blocks that have a value, unvalidated."""
    url = access.external_url(home)
    documents = _from_server(url, slugs) if url else _from_database(ServerHome(home), slugs)
    if documents is None:  # Prefect's own client knows more ways in, and says what is wrong
        access.reach(home)
        from blocks.configuration import stored_document

        documents = [stored_document(slug) for slug in slugs]
    from reingest.settings import filled_in

    return {name: value for each in documents for name, value in filled_in(each).items()}


def _from_database(home: ServerHome, slugs: tuple[str, ...]) -> list[dict[str, Any]] | None:
    if not home.database.exists():
        return []
    import sqlite3

    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{home.database.as_uri()}?mode=ro", uri=True)) as database,
    ):
        found = [data for slug, data in database.execute(_DOCUMENTS) if slug in slugs]
        if not found:
            return []
        from cryptography.fernet import Fernet, InvalidToken

        query = "select value from configuration where key = 'ENCRYPTION_KEY'"
        for (key,) in database.execute(query):
            with suppress(InvalidToken):
                fernet = Fernet(json.loads(key)["fernet_key"])
                return [json.loads(fernet.decrypt(json.loads(data))) for data in found]
    return None


def _from_server(url: str, slugs: tuple[str, ...]) -> list[dict[str, Any]] | None:
    import httpx

    user, _, password = os.environ.get("PREFECT_API_AUTH_STRING", "").partition(":")
    access.bypass_proxy()
    documents = []
    # Not only a server's fault falls back, but also a proxy or certificate that httpx refuses.
    with (
        suppress(httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, OSError, ImportError),
        httpx.Client(base_url=url, auth=(user, password) if user else None) as client,
    ):
        for slug in slugs:
            path = f"/block_types/slug/{slug}/block_documents/name/default?include_secrets=true"
            reply = client.get(path)
            if reply.status_code != 404 or "Block document not found" not in reply.text:
                documents.append(reply.raise_for_status().json()["data"])
        return documents
    return None
