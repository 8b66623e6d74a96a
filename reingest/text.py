"""Other people's text, made inert for each place where we repeat it."""

import re

LONGEST_LINE = 1500

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WORD_JOINER = "\u2060"  # invisible, and no part of any syntax
# Upstream's workflows search a comment's source for these, so not even a fence hides them.
_SUMMONS = r"@|As a PR reviewer(?= and CODEOWNER)"
# Issue references (so closing keywords too), emoji codes and bare links.
_AUTOLINKS = r"#(?=\d)|GH-(?=\d)|:(?=//|[\w+-]+:)|www(?=\.)"
_ACTIVE_IN_MARKDOWN = re.compile(f"{_SUMMONS}|{_AUTOLINKS}", re.I)
_ACTIVE_IN_A_FENCE = re.compile(rf"{_SUMMONS}|<(?=!--)|^[^\S\n]*+(?=/)", re.I | re.M)
_ACTIVE_IN_CHAT = re.compile(rf"{_AUTOLINKS}|[@&{{\]|]|^(?=[-+#=\d])", re.I)
# Between letters an underscore is no emphasis, so names stay fit for copying.
_EMPHASIS_IN_CHAT = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$!]")
_BLOCK_OPENER = re.compile(r"^(?=[-+=#/]|\d+[.)])")
_CHAT_LOOKALIKES = str.maketrans("<>`*~", "‹›ˋ∗∼")


def printable(text: str) -> str:
    """Makes text safe for a terminal or a log: no escape sequences and no reordering marks."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def markdown(text: str) -> str:
    """One line that renders as itself on GitHub and in Prefect, and notifies nobody."""
    unlinked = _broken_up(_ACTIVE_IN_MARKDOWN, shortened(one_line(text), LONGEST_LINE))
    return _BLOCK_OPENER.sub(_WORD_JOINER, _MARKDOWN_SYNTAX.sub(r"\\\g<0>", unlinked))


def code_block(text: str) -> str:
    """A fenced block. Upstream obeys a reuse command even in a fence, so no line may be one."""
    body = _broken_up(_ACTIVE_IN_A_FENCE, printable(text).rstrip("\n"))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}\n{body}\n{fence}"


def chat(text: str) -> str:
    """One line with no mention, link or emphasis, be it read as Slack markup, Markdown or HTML.

    Escapes would not do: on the way to Slack, Apprise turns `&lt;!channel&gt;` back into a ping.
    """
    line = _EMPHASIS_IN_CHAT.sub("ˍ", one_line(text).translate(_CHAT_LOOKALIKES))
    return _broken_up(_ACTIVE_IN_CHAT, line)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _broken_up(active: re.Pattern[str], text: str) -> str:
    return active.sub(rf"\g<0>{_WORD_JOINER}", text)
