"""Whole lists from Prefect's server, which hands out 200 items at a time."""

from typing import Any

from prefect import get_client

PAGE = 200


def every(kind: str, most: int | None = None, /, **query: Any) -> list[dict[str, Any]]:
    """Returns all that `POST /KIND/filter` finds, or only its first `most`."""
    found: list[dict[str, Any]] = []
    with get_client(sync_client=True) as client:
        while True:
            paged = query | {"limit": most or PAGE, "offset": len(found)}
            page = client.request("POST", f"/{kind}/filter", json=paged).json()  # type: ignore[arg-type]
            found += page
            if most or len(page) < PAGE:
                return found
