"""The machine's proxies and certificates, which hold for the API and for git alike."""

import os
import ssl
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

from reingest.errors import BadInput

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


def open_client(**options: Any) -> httpx.Client:
    """Returns a client, or raises `BadInput` that names the variable which is in its way."""
    for name in ("http", "https", "all"):
        _proxy_in(name, _PROXY_SCHEMES, "reingest cannot use")
    return httpx.Client(verify=certificates(), **options)


def proxy_for_git(url: str) -> str | None:
    """Returns the proxy that the API's client would take. libgit2 alone ignores ALL_PROXY."""
    target = httpx.URL(url)
    if proxy_bypass(target.netloc.decode()):
        return None
    obstacle = "git cannot use"
    return _proxy_in(target.scheme, ("http", "https"), obstacle) or _proxy_in(
        "all", ("http", "https"), obstacle
    )


def certificate_file() -> str | None:
    return os.environ.get("SSL_CERT_FILE") or None


def certificates() -> ssl.SSLContext:
    try:
        return _load_certificates(certificate_file())
    except OSError as error:
        reason = "holds no certificate" if isinstance(error, ssl.SSLError) else "cannot be read"
        raise BadInput(
            f"SSL_CERT_FILE names {certificate_file()}, which {reason}; correct or unset it"
        ) from None


@cache
def _load_certificates(file: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=file) if file else httpx.create_ssl_context()


def _proxy_in(name: str, usable: tuple[str, ...], obstacle: str) -> str | None:
    proxy = getproxies().get(name)
    if not proxy:
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    variable = f"{name.upper()}_PROXY"
    try:
        scheme = httpx.URL(proxy).scheme
    except httpx.InvalidURL:  # not echoed, since it may hold a password
        raise BadInput(f"{variable} is not a URL; correct or unset it") from None
    if scheme not in usable:
        raise BadInput(
            f"{variable} names a {scheme} proxy, which {obstacle}; "
            "unset it, and name an HTTP proxy in HTTPS_PROXY if you need one"
        )
    return proxy
