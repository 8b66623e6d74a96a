import re
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from reingest.upstream.changelog.append import append, damage, misfit
from reingest.upstream.changelog.entries import split
from reingest.upstream.changelog.scope import compare
from tests.changelogs import PULL, changelog, entry, written

LINK = f"{PULL}20"
BASE = b"# Newest last  \n" + changelog(entry("a").replace(b"\n", b" \n"), entry("b", 2))
ODD_ENTRIES = {
    "link in the middle": b"- config-keys: [a]\n  pr-link: XXX\n  description: [x]\n",
    "link on the next line": b"- config-keys: [a]\n  description: [x]\n  pr-link:\n    XXX\n",
    "link with an underscore": b"- config-keys: [a]\n  description: [x]\n  pr_link: XXX\n",
    "no link": b"- config-keys: [a]\n  description: [x]\n",
    "link first": b"- pr-link: XXX\n  config-keys: [a]\n  description: [x]\n",
    "one line": b"- {config-keys: [a], description: [x], pr-link: XXX}\n",
    "trailing spaces": entry("a").replace(b"\n", b"  \n"),
    "CRLF": entry("a").replace(b"\n", b"\r\n"),
    "a tab": entry("a", description="x\ty"),
    "a line separator": entry("a", description="x\u2028y\x85z"),
    "an anchor": entry("&key a"),
    "the end of the document": entry("a") + b"...\n",
    "spaces that matter": b"- config-keys: [a]\n  description:\n  - |\n    x \n  pr-link: XXX\n",
    "kept newlines": b"- config-keys: [a]\n  pr-link: XXX\n  description:\n  - |+\n    x\n",
    "no comment": b"- config-keys: [a]\n  pr-link: XXX\n  description:\n  - |\n    x\n    # y\n",
    "no link but text": entry("a", description="x\n  pr-link: y\n  z"),
    "a conflict marker": entry("a", description="x\n=======\n  z"),
}


def git_diff(before, after, *options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "before").write_bytes(before)
        Path(folder, "after").write_bytes(after)
        command = ["git", "diff", "--no-index", "--no-color", *options, "before", "after"]
        return subprocess.run(command, cwd=folder, capture_output=True).stdout


def assert_upstream_accepts(base, originals):
    after = append(base, originals, LINK)
    added, copies = after[len(base) :], [each.content | {"pr-link": LINK} for each in originals]
    assert after.startswith(base)
    assert len(re.findall(rb"(?m)^- config-keys:", added)) == len(copies)
    assert len(re.findall(rb"[^\n]\n\n- config-keys:", base[-3:] + added)) == len(copies)
    assert re.search(rb"\S\n\Z", after)
    assert not re.search("[\r\t\0\x85\u2028\u2029]", added.decode())
    assert git_diff(base, after, "--check") == b""
    lines = git_diff(base, after).split(b"\n")[4:]
    assert not [line for line in lines if line.startswith(b"-")]
    assert yaml.safe_load(b"".join(n[1:] + b"\n" for n in lines if n.startswith(b"+"))) == copies
    assert yaml.safe_load(after) == yaml.safe_load(base) + copies
    assert [each.fields for each in compare(base, after, 20).entries] == copies


def test_copies_the_authors_lines_and_changes_only_the_link():
    lines = "  evals-only: true  # for now\n  not-yet-invented: [1]\n"
    originals = split(changelog(entry("a", more=lines), b"# GB300\n" + entry("b", "XXX", "恢复")))
    copies = changelog(entry("a", 20, more=lines), entry("b", 20, "恢复"))
    assert append(BASE, originals, LINK) == BASE + b"\n" + copies


def test_adds_no_second_empty_line():
    assert append(BASE + b"\n", split(entry("c")), LINK) == BASE + b"\n" + entry("c", 20)


@pytest.mark.parametrize("text", ODD_ENTRIES.values(), ids=ODD_ENTRIES)
def test_an_oddly_written_entry_is_copied_in_a_form_that_upstream_accepts(text):
    assert_upstream_accepts(BASE, split(text) * 2)


@settings(max_examples=60)
@given(st.lists(written(), min_size=1, max_size=3), st.sampled_from([b"", b"\n"]))
def test_copies_of_the_last_entries_are_all_that_a_diff_shows(entries, ending):
    text = changelog(*(text for _, text in entries))
    originals = split(text)
    assert [{**each.content, "pr-link": ""} for each in originals] == [
        {**values, "pr-link": ""} for values, _ in entries
    ]
    assert_upstream_accepts(changelog(BASE, text.rstrip() + b"\n" + ending), originals)


@pytest.mark.parametrize(
    ("base", "cause"),
    [
        (BASE.rstrip(), "line 12 does not end with a newline"),
        (BASE + b"=======\n", "not valid YAML"),
        (b"entries: []\n", "not valid YAML"),
        (b"[]\n", "not valid YAML"),
        (BASE + b"...\n", "not valid YAML"),
        (BASE.decode().encode("utf-16"), "not UTF-8"),
    ],
)
def test_names_the_damage_that_no_append_survives(base, cause):
    assert cause in damage(base)


@pytest.mark.parametrize(
    ("first", "last", "cause"),
    [
        (b"", b"", None),
        (b"- config-keys: &keys [a]\n", b"- config-keys: *keys\n", None),
        (b"- config-keys: ['a\n", b"- config-keys: b']\n", None),
        (b"- config-keys: &keys [a]\n", b"- config-keys: &keys [b]\n", "duplicate anchor"),
        (b"", b"- config-keys: [a\n", "line 10001"),
        (b"- config-keys: [a]\n...\n", b"", "not valid YAML"),
    ],
)
def test_a_long_changelog_is_judged_as_a_whole(first, last, cause):
    found = damage(first + b"- config-keys: [a]\n" * 10_000 + last)
    assert cause in found if cause else found is None


def test_the_limit_on_values_holds_for_the_whole_changelog(monkeypatch):
    monkeypatch.setattr("reingest.limits.YAML_VALUES", 30_000)
    assert "limit of 30,000 values" in damage(b"- config-keys: [b]\n" * 10_000)


def test_untidiness_is_no_damage():
    assert damage(BASE) is None


@pytest.mark.parametrize("description", ["text", "[]", "[note: unquoted]", "[1.5]", ""])
def test_a_description_that_upstream_would_refuse_is_named(description):
    (original,) = split(f"- config-keys: [a]\n  description: {description}\n".encode())
    assert "description of the entry at line 1" in misfit(original)
    assert misfit(split(entry("a"))[0]) is None
