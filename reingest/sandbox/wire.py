"""Requests and replies as values, and a loopback server that carries them."""

import json
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from ssl import SSLContext, SSLError
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from reingest.clock import Clock

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    origin: str  # api, git, downloads or dashboard
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str] = field(repr=False)  # names in lower case
    body: bytes = field(repr=False)

    @property
    def line(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and not self.path.endswith("/git-upload-pack")


@dataclass(frozen=True)
class Response:
    status: int  # 0 hangs up without a reply
    body: bytes = field(default=b"", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    delay: float = 0  # real seconds
    cut_off: bool = False  # hangs up half way through the body


@dataclass(frozen=True)
class Exchange:
    at: datetime
    request: Request
    response: Response


def json_response(
    document: Any, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    body = json.dumps(document, default=timestamp).encode()
    content_type = {"Content-Type": "application/json; charset=utf-8"}
    return Response(status, body, content_type | (headers or {}))


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def conditional(request: Request, response: Response) -> Response:
    """Tag a reply, and shrink it to a 304 if the client holds it already."""
    if request.method != "GET" or response.status != 200:
        return response
    etag = f'W/"{sha256(response.body).hexdigest()}"'
    if request.headers.get("if-none-match") == etag:
        return Response(304, headers={"ETag": etag})
    return Response(200, response.body, {**response.headers, "ETag": etag})


class _Server(ThreadingTCPServer):
    """Serves one origin from a background thread, between `_start` and `close`."""

    daemon_threads = True
    request_queue_size = 128

    def _start(self, origin: str, answer: Callable[[Request], Response], clock: Clock) -> None:
        self.origin, self.answer, self.clock = origin, answer, clock
        self.connections: set[socket.socket] = set()
        self._closing = False
        self._acceptor = Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def _accept(self) -> None:
        while not self._closing:
            self.handle_request()

    def close(self) -> None:
        """Wakes the acceptor with a connection, where `shutdown` would wait for its next poll."""
        self._closing = True
        with socket.socket(self.address_family) as client:
            client.connect(self.socket.getsockname())
        self._acceptor.join()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Listener(_Server):
    """One origin on a free loopback port."""

    def __init__(
        self,
        origin: str,
        answer: Callable[[Request], Response],
        clock: Clock,
        tls: SSLContext | None = None,
    ) -> None:
        super().__init__(("127.0.0.1", 0), _TcpConnection)
        if tls:  # each connection shakes hands in its own thread
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        self._start(origin, answer, clock)


class UnixListener(_Server):
    """One origin on the Unix domain socket `path`, for the `http_unix_socket` setting of `gh`."""

    address_family = socket.AF_UNIX

    def __init__(
        self, path: Path, origin: str, answer: Callable[[Request], Response], clock: Clock
    ) -> None:
        super().__init__(str(path), _Connection)  # type: ignore[arg-type]
        self._start(origin, answer, clock)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # so that the head and a small body leave in one packet
    server: _Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(ConnectionError, SSLError):  # clients are killed on purpose here
            super().handle()
        self.server.connections.discard(self.connection)

    def finish(self) -> None:
        with suppress(ConnectionError, SSLError):  # a reply may be left in the buffer
            super().finish()

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        request = Request(
            self.server.origin,
            self.command,
            unquote(url.path),
            dict(parse_qsl(url.query)),
            {name.lower(): value for name, value in self.headers.items()},
            self._read_body(),
        )
        self._send(self.server.answer(request))

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, response: Response) -> None:
        if response.delay:
            time.sleep(response.delay)
        if response.cut_off or not response.status:
            self.close_connection = True
        if not response.status:
            return
        self.send_response_only(response.status)
        self.send_header("Date", format_datetime(self.server.clock.now(), usegmt=True))
        for name, value in response.headers.items():
            self.send_header(name, value)
        if response.status not in (204, 304):
            self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body[: len(response.body) // 2 if response.cut_off else None])


class _TcpConnection(_Connection):
    disable_nagle_algorithm = True

    def _read_body(self) -> bytes:
        if sys.platform == "linux" and self.command == "POST":
            # libgit2 holds a body back until its head is acknowledged, which can take 40 ms.
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)
        return super()._read_body()
