"""The two programs that answer git's HTTP protocol: `upload-pack` and `receive-pack`."""

import gzip
import os
import subprocess
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from reingest.sandbox.github.store import Store
from reingest.sandbox.wire import Request, Response


@dataclass(frozen=True)
class _Refs:
    """Repositories with the same refs advertise the same, wherever they lie."""

    targets: tuple[tuple[str, str], ...]
    path: Path = field(compare=False)


def advertise(store: Store, request: Request, program: str) -> Response:
    """Lists the refs. The caller holds the lock, so that none moves meanwhile."""
    is_v2 = program == "upload-pack" and "version=2" in request.headers.get("git-protocol", "")
    refs = () if is_v2 else store.repo.references.iterator()  # version 2 lists none unasked
    known = _Refs(tuple((ref.name, str(ref.target)) for ref in refs), store.path)
    heading = b"" if is_v2 else packet(f"# service=git-{program}\n".encode()) + b"0000"
    body = heading + _advertisement(known, program, "version=2" * is_v2)
    return Response(200, body, {"Content-Type": f"application/x-git-{program}-advertisement"})


def serve(store: Store, request: Request, program: str) -> Response:
    is_packed = request.headers.get("content-encoding") == "gzip"
    wish = gzip.decompress(request.body) if is_packed else request.body
    body = _run([program, str(store.path)], request.headers.get("git-protocol", ""), wish)
    return Response(200, body, {"Content-Type": f"application/x-git-{program}-result"})


def packet(data: bytes) -> bytes:
    return b"%04x" % (len(data) + 4) + data


@lru_cache(maxsize=256)  # most fetches find nothing new, and a process is slow to start
def _advertisement(refs: _Refs, program: str, protocol: str) -> bytes:
    return _run([program, "--advertise-refs", str(refs.path)], protocol, b"")


def _run(arguments: list[str], protocol: str, wish: bytes) -> bytes:
    program, *rest = arguments
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_PROTOCOL": protocol}
    command = ["git", program, "--stateless-rpc", *rest]
    return subprocess.run(command, input=wish, env=environment, capture_output=True).stdout
