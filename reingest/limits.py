"""The most that reingest reads of anything. Each is far above real use; see docs/limits.md."""

from reingest.errors import Unreadable

MIB = 1024 * 1024

JSON_BYTES = 64 * MIB
JSON_VALUES = 3_000_000  # counted by commas and opening brackets
YAML_BYTES = 16 * MIB
NESTING_DEPTH = 64
YAML_VALUES = 500_000  # counted with every alias expanded
CHANGELOG_ENTRIES = 50_000
ZIP_BYTES = 512 * MIB
ZIP_ENTRIES = 20_000
ZIP_STREAMED_BYTES = 2048 * MIB  # of the members that are read, with their records of requests
ZIP_UNPACKED_BYTES = 64 * MIB  # of what is kept of them, in one artifact and in a run
LOG_BYTES = 32 * MIB
PAGES = 100
TARGET_CHARACTERS = 2000
POINTS_PER_KEY = 10_000  # in one scenario of a config
DIFFED_BYTES = 8 * MIB  # a larger file is compared by its hash
COLLECTIVEX_FILE_BYTES = 4 * MIB  # this and the next are the dashboard's own
COLLECTIVEX_TOTAL_BYTES = 256 * MIB


def refuse_oversized(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise Unreadable(f"{name} is larger than the limit of {limit // MIB} MiB")


def too_deep(name: str) -> Unreadable:
    return Unreadable(f"{name} nests deeper than the limit of {NESTING_DEPTH} levels")
