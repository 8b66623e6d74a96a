import pytest
from hypothesis import example, given, settings

from reingest.text import chat, code_block, count, markdown, one_line, printable
from tests.awkward.texts import (
    AWKWARD_LINE,
    AWKWARD_LINES,
    ESCAPES,
    Rendered,
    assert_inert,
    assert_inert_in_chat,
    awkward_text,
    commands,
    visible,
)

PLACES = {
    "paragraph": ("{}", ["p"]),
    "bullet": ("- {}", ["ul", "li"]),
    "cell": ("| {} |\n| --- |", ["table", "thead", "tr", "th"]),
}


@pytest.mark.parametrize(("template", "tags"), PLACES.values(), ids=PLACES)
@settings(max_examples=300)
@given(awkward_text.filter(str.strip))
@example(AWKWARD_LINES)
def test_markdown_renders_as_the_text_itself(template, tags, text):
    source = template.format(markdown(text))
    page = Rendered(source)
    assert (page.tags, visible(page.prose)) == (tags, visible(one_line(text)))
    assert "[skip ci]" not in source
    assert not commands(source)
    assert_inert(source)


@settings(max_examples=300)
@given(awkward_text)
@example(AWKWARD_LINES)
def test_nothing_leaves_a_code_block(text):
    source = code_block(text)
    page = Rendered(source)
    assert (page.tags, visible(page.code)) == (["pre", "code"], visible(printable(text)))
    assert not commands(source)
    assert_inert(source)


@given(awkward_text)
@example(AWKWARD_LINES)
def test_chat_gets_no_markup(text):
    assert_inert_in_chat(chat(text))
    assert Rendered(chat(text)).tags in (["p"], [])


@given(awkward_text)
@example("\ud800")
def test_a_terminal_gets_no_escape(text):
    assert not ESCAPES.search(printable(text).encode().decode())
    assert len(one_line(text).splitlines()) <= 1


@pytest.mark.parametrize("escape", [printable, one_line, markdown, chat])
def test_ordinary_text_in_any_script_is_left_alone(escape):
    text = "Update dsr1-fp8 to v0.5.2, 恢复结果, отчёт, تقرير 👩‍🔬"
    assert escape(text) == text


def test_a_name_in_chat_can_be_copied():
    assert chat("set auto_approve") == "set auto_approve"


def test_the_readers_are_fooled_by_text_that_is_not_escaped():
    assert commands(AWKWARD_LINES) == {"666"}
    assert {"img", "a", "strong"} <= set(Rendered(f"x {AWKWARD_LINE}").tags)


def test_counts_read_as_english():
    assert [count(1, "row"), count(1200, "entry", "entries")] == ["1 row", "1,200 entries"]
