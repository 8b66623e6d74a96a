"""Reading a result file without its records of single requests, which are nearly all its bytes.

A row's `request_records` has a block named `columns`, with a list of numbers for each measure and
a number for each request. No rule needs them, and parsed they would take gigabytes.
"""

import re
from typing import IO

from reingest import limits
from reingest.documents.json import load_json
from reingest.errors import Unreadable
from reingest.limits import refuse_oversized

CHUNK_BYTES = 64 * 1024

_OPENING = re.compile(rb'"columns"\s{0,9}:\s{0,9}(?=\{)')
_OVERLAP = 32  # longer than an opening, which two chunks may share


def read_without_columns(stream: IO[bytes], name: str) -> bytes:
    """Read a JSON file with each block of columns emptied, holding one block at a time."""
    chunk = stream.read(CHUNK_BYTES)
    if len(chunk) < min(CHUNK_BYTES, limits.JSON_BYTES) and b"columns" not in chunk:
        return chunk
    kept = bytearray()
    searched = 0  # no block opens before this
    while chunk:
        kept += chunk
        while opening := _OPENING.search(kept, searched):
            start = opening.end()
            end = kept.find(b"}", max(start, len(kept) - len(chunk))) + 1
            if not end:
                searched = opening.start()
                break
            if _is_sound(bytes(kept[start:end])):
                kept[start:end] = b"{}"
                end = start
            searched = end
        else:
            searched = max(searched, len(kept) - _OVERLAP)
        refuse_oversized(len(kept), limits.JSON_BYTES, name)
        chunk = stream.read(CHUNK_BYTES)
    return bytes(kept)


def _is_sound(block: bytes) -> bool:
    """Tell whether the app could parse a block. If not it stays, so that the fault is reported."""
    try:
        columns = load_json(block, "columns", allow_nan=False)
    except Unreadable:
        return False
    return all(isinstance(column, list) for column in columns.values())
