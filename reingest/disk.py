"""Whether the home's disk has room. Its users report a full one in many ways, or not at all."""

import shutil
from pathlib import Path

from reingest.errors import Failure

MEGABYTE = 1_000_000
FULL_BELOW = 20 * MEGABYTE
LOW_BELOW = 500 * MEGABYTE


def free_bytes(home: Path) -> int:
    return shutil.disk_usage(next(path for path in (home, *home.parents) if path.exists())).free


def require_room(home: Path) -> None:
    """Raises `Failure` if the disk is full."""
    if (free := free_bytes(home)) < FULL_BELOW:
        raise Failure(
            f"the disk of {home} is full ({free // MEGABYTE} MB free); "
            "make room, and run this again"
        ) from None
