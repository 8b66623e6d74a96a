"""Auth, ETags, paging, rate limits and retries, in one place."""

import hashlib
import io
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, Any, TypeVar
from urllib.parse import urlencode

import httpx

from reingest import limits
from reingest.cache import DiskCache
from reingest.documents.json import load_json
from reingest.errors import Failure, TryLater, UnknownOutcome
from reingest.http.bodies import ACCEPTED_ENCODING, copy_body
from reingest.http.network import open_client
from reingest.http.replies import RateLimited, Refused, Reply, raise_for_failure
from reingest.pace import Pace

T = TypeVar("T")
Params = Mapping[str, str | int]

TIMEOUT = httpx.Timeout(30, connect=10)
TRIES = 7
LONGEST_RATE_LIMIT_WAIT = 65 * 60
UNSTATED_RATE_LIMIT_WAIT = 60
SECONDS_BETWEEN_WRITES = 1
_FOLLOWS_REDIRECTS = "follows_redirects"

logging.getLogger("httpx").setLevel(logging.WARNING)  # below that, it logs signed URLs

_parsed = lru_cache(maxsize=1024)(httpx.URL)  # parsing is slow, and a poll asks for the same again


class NotSent(TryLater):
    """No connection was made, so even a write can be tried again."""


class Transport:
    def __init__(
        self,
        base_url: str,
        pace: Pace,
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        etags: DiskCache | None = None,
        on_wait: Callable[[str], None] | None = None,
        on_date: Callable[[str], None] | None = None,
    ) -> None:
        self.origin = base_url
        self.pace = pace
        self._token = token
        self._etags = etags
        self._on_wait = on_wait
        self._on_date = on_date
        self._last_write = float("-inf")
        self._held: dict[str, Mapping[str, str]] | None = None
        self._client = open_client(
            base_url=base_url,
            headers={
                "User-Agent": "reingest",
                "Accept-Encoding": ACCEPTED_ENCODING,
                **(headers or {}),
            },
            timeout=TIMEOUT,
        )

    def close(self) -> None:
        self._client.close()

    def get(
        self, path: str, params: Params | None = None, *, accept: str = "", anonymous: bool = False
    ) -> Reply:
        """A conditional GET: an unchanged reply comes from disk and costs no quota."""
        request = self._request("GET", path, params, anonymous=anonymous)
        if accept:
            request.headers["Accept"] = accept
        viewer = hashlib.sha256(request.headers.get("Authorization", "").encode()).hexdigest()
        key = f"{viewer} {accept} {request.url}"
        known, held = self._recall(key), (self._held or {}).get(key)
        if known and held and held.get("etag") == known.headers["etag"]:
            return Reply(200, held, known.body, known.next_page)
        reply = self._get_if_changed(request, key, known)
        if self._held is not None:
            self._held[key] = reply.headers  # the body is on disk
        return reply

    @contextmanager
    def holding_replies(self) -> Iterator[None]:
        """Answers a repeated GET from the cache, for work that only reads and waits for nothing."""
        self._held = {}
        try:
            yield
        finally:
            self._held = None

    def _get_if_changed(self, request: httpx.Request, key: str, known: Reply | None) -> Reply:
        if known:
            request.headers["If-None-Match"] = known.headers["etag"]
        reply = self._exchange(request, limits.JSON_BYTES)
        if known and reply.status == 304:
            return Reply(200, reply.headers, known.body, reply.next_page or known.next_page)
        self._remember(key, reply)
        return reply

    def get_json(self, path: str, params: Params | None = None, *, anonymous: bool = False) -> Any:
        return _decode(self.get(path, params, anonymous=anonymous), path)

    def pages(self, path: str, params: Params | None = None, key: str = "") -> Iterator[Any]:
        """The items of a list, fetched as they are needed. `key` names a list inside an object."""
        size = 100
        reply = self.get(path, {**(params or {}), "per_page": size})
        for number in range(2, limits.PAGES + 2):
            page = _decode(reply, path)
            items = page[key] if key else page
            yield from items
            if reply.next_page:
                reply = self.get(reply.next_page)
            elif len(items) == size and not key:
                # A full page keeps its ETag when an item is added after it.
                reply = self.get(path, {**(params or {}), "per_page": size, "page": number})
            else:
                return
        raise Failure(f"{path} has more than the limit of {limits.PAGES} pages")

    def download(self, path: str, limit: int) -> bytes:
        """httpx drops the token when the redirect leads to another origin."""
        return self._exchange(self._request("GET", path), limit).body

    def download_into(self, file: IO[bytes], path: str, limit: int) -> None:
        """For what may be too large to hold in memory."""
        self._exchange(self._request("GET", path), limit, file)

    def write(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        is_guarded: bool = False,
        follows_rename: bool = False,
    ) -> Any:
        """Sent again only when the server certainly did nothing; else `UnknownOutcome`.

        A guarded write is never sent again: after a wait, its caller has to look again first.
        """
        since_last = self.pace.now().timestamp() - self._last_write
        self.pace.clock.sleep(max(0, SECONDS_BETWEEN_WRITES * self.pace.patience - since_last))
        request = self._request(method, path, json=body)
        request.extensions[_FOLLOWS_REDIRECTS] = follows_rename
        try:
            reply = self._exchange(request, limits.JSON_BYTES, may_repeat=not is_guarded)
        finally:
            self._last_write = self.pace.now().timestamp()
        return _decode(reply, path) if reply.body else None

    def _request(
        self,
        method: str,
        path: str,
        params: Params | None = None,
        *,
        anonymous: bool = False,
        json: Mapping[str, Any] | None = None,
    ) -> httpx.Request:
        url = self.origin.rstrip("/") + path if path[:1] in ("", "/") else path
        url += f"?{urlencode(params)}" if params else ""
        request = self._client.build_request(method, _parsed(url), json=json)
        if self._token and not anonymous and same_origin(request.url, self._client.base_url):
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _exchange(
        self,
        request: httpx.Request,
        limit: int,
        file: IO[bytes] | None = None,
        *,
        may_repeat: bool = True,
    ) -> Reply:
        failures = 0
        while True:
            try:
                return self._send(request, limit, file)
            except TryLater as fault:
                if request.method != "GET" and not isinstance(fault, RateLimited | NotSent):
                    raise UnknownOutcome(str(fault)) from None
                if failures + 1 == TRIES:
                    raise
                self._wait_out(fault, failures)
                if not may_repeat:
                    raise UnknownOutcome(str(fault)) from None
                failures += 1

    def _wait_out(self, fault: TryLater, failures: int) -> None:
        if not isinstance(fault, RateLimited):
            self.pace.back_off(failures)
            return
        unstated = UNSTATED_RATE_LIMIT_WAIT * 2**failures * self.pace.patience
        seconds = unstated if fault.seconds is None else fault.seconds + self.pace.patience
        if seconds > LONGEST_RATE_LIMIT_WAIT:
            raise fault
        if self._on_wait:
            self._on_wait(f"Rate limited: waiting {seconds:.0f} s")
        self.pace.clock.sleep(seconds)

    def _send(self, request: httpx.Request, limit: int, file: IO[bytes] | None) -> Reply:
        name = f"{request.method} {request.url.path}"
        body = io.BytesIO()
        try:
            follows = request.extensions.get(_FOLLOWS_REDIRECTS, True)
            response = self._client.send(request, stream=True, follow_redirects=follows)
            if file is not None and response.is_success:
                copy_body(response, file, limit, name)
            else:
                copy_body(response, body, min(limit, limits.JSON_BYTES), name)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NotSent(f"{error.request.url.host} cannot be reached ({error})") from None
        except httpx.HTTPError as error:  # its text may hold a signed URL
            raise TryLater(f"{name} broke off ({type(error).__name__})") from None
        if response.status_code in (400, 403) and not same_origin(response.url, request.url):
            raise TryLater(f"{name} led to a link that is no longer valid")
        if self._on_date and "date" in response.headers:
            self._on_date(response.headers["date"])
        next_page = response.links.get("next", {}).get("url")
        reply = Reply(response.status_code, response.headers, body.getvalue(), next_page)
        raise_for_failure(reply, name, self.pace.now(), has_token=bool(self._token))
        return reply

    def _recall(self, key: str) -> Reply | None:
        stored = self._etags and self._etags.get(key)
        if not stored:
            return None
        header, _, body = stored.partition(b"\n")
        etag, next_page = json.loads(header)
        return Reply(200, {"etag": etag}, body, next_page)

    def _remember(self, key: str, reply: Reply) -> None:
        if self._etags and "etag" in reply.headers:
            header = json.dumps([reply.headers["etag"], reply.next_page]).encode()
            self._etags.put(key, header + b"\n" + reply.body)


def same_origin(one: httpx.URL, other: httpx.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def unless_missing(read: Callable[[], T]) -> T | None:
    """None in place of what is not there, or no longer."""
    try:
        return read()
    except Refused as refusal:
        if refusal.status in (404, 410):
            return None
        raise


def _decode(reply: Reply, path: str) -> Any:
    return load_json(reply.body, f"the reply for {path}")
