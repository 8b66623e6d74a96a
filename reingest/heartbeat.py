"""The dead man's switch. Whoever has its URL can silence it, so no message holds any of it."""

import httpx
from pydantic import SecretStr

from reingest.errors import BadInput, TryLater
from reingest.http.network import open_client
from reingest.http.transport import TIMEOUT


def checked_url(secret: SecretStr) -> httpx.URL:
    """Returns the URL, or raises `BadInput`."""
    try:
        url = httpx.URL(secret.get_secret_value().strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise BadInput("heartbeat_url is not valid: it has to be a URL that starts with https://")


def call(secret: SecretStr) -> None:
    """Sends one GET. It bypasses `Transport`, whose errors name the path."""
    url = checked_url(secret)
    try:
        with (
            open_client(timeout=TIMEOUT, headers={"User-Agent": "reingest"}) as client,
            client.stream("GET", url) as reply,
        ):
            problem = "" if reply.is_success else f"answered HTTP {reply.status_code}"
    except (httpx.HTTPError, UnicodeError) as error:
        problem = f"cannot be reached ({type(error).__name__})"
    if problem:  # outside `except`, so that the error does not carry the request along
        raise TryLater(f"heartbeat_url {problem}")
