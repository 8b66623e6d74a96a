import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reingest.errors import Unreadable
from reingest.upstream.changelog.entries import split
from tests.changelogs import PULL, changelog, entry, written

TWO = changelog(entry("a"), entry("b", 2, "恢复"))


def fields_of(text):
    return [each.fields for each in split(text)]


def test_gives_each_entry_with_its_line():
    entries = split(b"# Newest last\n---\n" + TWO)
    assert [(each.keys, each.line) for each in entries] == [(["a"], 3), (["b"], 9)]


@pytest.mark.parametrize("text", [b"", b"\n", b"# none yet\n", b"[]\n"])
def test_an_empty_changelog_has_no_entry(text):
    assert split(text) == []


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + TWO,
        TWO.replace(b"\n", b"\r\n"),
        TWO.replace(b"\n", b"\r"),
        TWO.replace(b"\n", b"  \n"),
        TWO.replace(b"\n\n", b"\n"),
        TWO.replace(b"\n- config", b"\n - config"),
        TWO.rstrip(),
    ],
)
def test_how_it_was_saved_changes_nothing(saved):
    assert fields_of(saved) == fields_of(TWO)


def test_damage_stays_in_its_entry():
    first, damaged, last = split(changelog(entry("a"), b'- config-keys: ["b\n', entry("c")))
    assert (first.keys, last.keys) == (["a"], ["c"])
    with pytest.raises(Unreadable, match="entry at line 7 is not valid YAML"):
        _ = damaged.fields


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (entry("a", more="  description: [again]\n"), "a key is repeated"),
        (entry("a", more="  since: 2026-05-01\n"), "put it in quotes"),
        (entry("a", more="  weight: .nan\n"), "put it in quotes"),
        (entry("a", more="  1: one\n"), "put it in quotes"),
        (entry("a", more="  scenario-type: agentic-coding\n"), "scenario-type"),
        (entry("&k a", more="  retired-keys: [*k]\n"), "uses the alias"),
        (b"- config-keys: []\n", "list of config-keys"),
        (b"- config-keys: [7]\n", "list of config-keys"),
        (b"<<<<<<< HEAD\n" + entry("a"), "list of config-keys"),
        (TWO.decode().encode("utf-16"), "not UTF-8"),
        (TWO.decode().encode("utf-16-be"), "not UTF-8"),
        (TWO.decode().encode("gbk"), "not UTF-8"),
    ],
)
def test_damage_is_named(text, cause):
    with pytest.raises(Unreadable, match=cause):
        fields_of(text)


@pytest.mark.parametrize(
    ("link", "named"),
    [
        (f"{PULL}12/changes", ("lab/bench", 12)),
        ("https://github.com/Lab/Other/pull/3", ("lab/other", 3)),
        (f"{PULL}XXX", None),
        (PULL + "9" * 5000, None),
    ],
    ids=["suffix", "case", "placeholder", "endless"],
)
def test_reads_the_link(link, named):
    assert split(entry("a", link))[0].link == named


@given(st.lists(written(), max_size=4), st.sampled_from([b"", b"\n", b"\n\n\n"]))
def test_finds_what_was_written(entries, gap):
    assert fields_of(gap.join(text for _, text in entries)) == [values for values, _ in entries]


@given(st.integers(0, len(TWO)), st.integers(0, 9), st.binary(max_size=4))
def test_any_damage_is_either_read_or_named(start, length, junk):
    for each in split(TWO[:start] + junk + TWO[start + length :]):
        try:
            said = str(each.keys)
        except Unreadable as damage:
            said = str(damage)
        assert said.startswith(("['", '["', f"the changelog entry at line {each.line} "))
