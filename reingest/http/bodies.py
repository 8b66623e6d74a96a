"""A reply's body, read within a limit however well it is compressed."""

import zlib
from collections.abc import Iterator
from typing import IO

import httpx

from reingest.errors import Unreadable
from reingest.limits import refuse_oversized

ACCEPTED_ENCODING = "gzip"
_CHUNK_BYTES = 256 * 1024


def copy_body(response: httpx.Response, into: IO[bytes], limit: int, name: str) -> None:
    """Writes the body into the file, in place of what an earlier try left there."""
    into.seek(0)
    into.truncate()
    try:
        refuse_oversized(int(response.headers.get("content-length", 0)), limit, name)
        for chunk in _decoded(response, name):
            refuse_oversized(into.tell() + len(chunk), limit, name)
            into.write(chunk)
    finally:
        response.close()


def _decoded(response: httpx.Response, name: str) -> Iterator[bytes]:
    encoding = response.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return response.iter_raw()
    if encoding == ACCEPTED_ENCODING:
        return _inflated(response.iter_raw())
    raise Unreadable(f"{name} is compressed as {encoding}, which was not asked for")


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Decompresses gzip in small pieces.

    httpx would inflate a chunk whole, to 1,000 times its size.
    """
    inflater, began = zlib.decompressobj(zlib.MAX_WBITS | 16), False
    try:
        for chunk in chunks:
            began = True
            while piece := inflater.decompress(chunk, _CHUNK_BYTES):
                yield piece
                chunk = inflater.unconsumed_tail
            if inflater.unused_data:
                raise zlib.error("more follows its end")
        if began and not inflater.eof:
            raise zlib.error("it is cut off")
    except zlib.error as error:
        raise httpx.DecodingError(str(error)) from None
