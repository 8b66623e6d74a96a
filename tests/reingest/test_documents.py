import pytest

from reingest.documents.json import load_json
from reingest.documents.yaml import load_yaml
from reingest.errors import Unreadable

DOCUMENT = {"name": "恢复 отчёт 😀", "sizes": [1, 2.5]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_how_a_file_was_saved_changes_nothing(encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    assert load_json(saved('{"name": "恢复 отчёт 😀",\n"sizes": [1, 2.5]}\n'), "it") == DOCUMENT
    assert load_yaml(saved("name: 恢复 отчёт 😀\nsizes:\n- 1\n- 2.5\n"), "it") == DOCUMENT


@pytest.mark.parametrize("load", [load_json, load_yaml])
def test_the_deepest_nesting_allowed_is_read(load):
    assert load(b"[" * 64 + b"]" * 64, "it")
    with pytest.raises(Unreadable, match="it nests deeper than the limit of 64"):
        load(b"[" * 65 + b"]" * 65, "it")


def test_ordinary_aliases_are_read():
    assert load_yaml(b"a: &a {x: 1}\nb: {<<: *a, y: 2}\n", "it")["b"] == {"x": 1, "y": 2}


@pytest.mark.parametrize(
    "text",
    [
        b"a: !!int ''",
        b"a: !!bool maybe",
        b"a: !!timestamp soon",
        b"a: 2026-13-45",
        b"a: !!python/name:os.getcwd",
        b"a: *nowhere",
        b"[1]: 2",
        b"a: caf\xe9",
        pytest.param(b"a: 1" + b":1" * 400 + b".5", id="too large for a float"),
    ],
)
def test_malformed_yaml_is_named(text):
    with pytest.raises(Unreadable, match=r"^a\.yaml is not valid YAML: "):
        load_yaml(text, "a.yaml")


@pytest.mark.parametrize("text", [b"", b"{", b'"caf\xe9"', pytest.param(b"9" * 5000, id="long")])
def test_malformed_json_is_named(text):
    with pytest.raises(Unreadable, match=r"^a\.json is not valid JSON: "):
        load_json(text, "a.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a:\n\tb: 1\n", "line 2 is indented with a tab"),
        ("a: 1\nb:\u00a02\nc: 3\n", "line 2 has a no-break space"),
        ("```yaml\na: 1\n```\n", "line 1 is a Markdown fence"),
    ],
)
def test_what_pasting_leaves_behind_is_named(text, cause):
    with pytest.raises(Unreadable, match=cause):
        load_yaml(text.encode(), "it")
