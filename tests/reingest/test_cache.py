import os
import shutil
import time

import pytest

from reingest.cache import KEPT_UNUSED, DiskCache


def as_a_folder(path):
    path.unlink()
    (path / "inner").mkdir(parents=True)


def as_a_file(folder):
    shutil.rmtree(folder)
    folder.write_text("in the way")


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "altered": lambda path: path.write_bytes(path.read_bytes().replace(b"value", b"VALUE")),
    "a folder in its place": as_a_folder,
    "its folder gone": lambda path: shutil.rmtree(path.parent),
    "a file in its folder's place": lambda path: as_a_file(path.parent),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_is_a_miss_and_can_be_stored_again(tmp_path, damage):
    cache = DiskCache(tmp_path / "cache")
    cache.put("key", b"value")
    damage(*(tmp_path / "cache").iterdir())
    cache.prune()
    assert cache.get("key") is None
    cache.put("key", b"again")
    assert cache.get("key") == b"again"


def test_an_entry_never_answers_for_another_key(tmp_path):
    cache = DiskCache(tmp_path)
    cache.put("one", b"1")
    cache.put("two", b"2")
    shutil.copy(*tmp_path.iterdir())
    assert (cache.get("one"), cache.get("two")) in [(b"1", None), (None, b"2")]


def test_only_what_was_long_unused_is_pruned(tmp_path):
    cache, long_ago = DiskCache(tmp_path), time.time() - KEPT_UNUSED.total_seconds() - 60
    cache.put("used", b"1")
    cache.put("unused", b"2")
    for path in tmp_path.iterdir():
        os.utime(path, (long_ago, long_ago))
    cache.get("used")
    cache.prune()
    assert (cache.get("used"), cache.get("unused")) == (b"1", None)


def test_past_its_size_the_least_recently_used_go(tmp_path, monkeypatch):
    monkeypatch.setattr("reingest.cache.MOST_BYTES", 25_000)
    cache, keys = DiskCache(tmp_path), ["a", "b", "c", "d"]
    for key in keys:
        cache.put(key, bytes(10_000))
    for path in tmp_path.iterdir():
        os.utime(path, (time.time() - 60,) * 2)
    cache.get("a"), cache.get("c")
    cache.prune()
    assert [key for key in keys if cache.get(key)] == ["a", "c"]
