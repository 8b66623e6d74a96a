import pytest

from reingest.cache import DiskCache
from reingest.upstream.changelog import cached
from reingest.upstream.changelog.cached import cached_damage, cached_scope
from reingest.upstream.changelog.scope import read_scope
from tests.changelogs import changelog, commit_versions, entry

OLD, GONE, NEW = entry("a", 1), entry("b", 2, "Gone"), entry("new", 9, "恢复")


@pytest.mark.parametrize("after", [[OLD, GONE, NEW], [OLD, NEW], [OLD], [OLD, b"- \xff: ["]])
def test_a_scope_is_read_once_and_comes_back_whole(tmp_path, monkeypatch, after):
    merge = commit_versions(tmp_path / "git", changelog(OLD, GONE), changelog(*after))
    cache = DiskCache(tmp_path / "cache")
    assert cached_scope(cache, merge, 9) == read_scope(merge, 9)
    monkeypatch.delattr(cached, "read_scope")
    assert cached_scope(cache, merge, 9) == read_scope(merge, 9)


def test_the_scope_for_one_pr_is_not_that_for_another(tmp_path):
    merge = commit_versions(tmp_path / "git", changelog(OLD, GONE), changelog(OLD, NEW))
    cache = DiskCache(tmp_path / "cache")
    assert [cached_scope(cache, merge, pr).verdict for pr in (9, 8)] == ["entries", "ambiguous"]


def test_a_sound_changelog_is_parsed_once_and_vouches_for_no_other(tmp_path, monkeypatch):
    broken = commit_versions(tmp_path / "git", changelog(OLD), changelog(OLD).rstrip())
    sound, cache = broken.parents[0], DiskCache(tmp_path / "cache")
    assert cached_damage(cache, sound) is None
    assert "does not end with a newline" in cached_damage(cache, broken)
    monkeypatch.delattr(cached, "damage")
    assert cached_damage(cache, sound) is None
