"""Text that tries to be more than text, and the readers that it must not fool."""

import re
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options
from hypothesis import strategies as st

from reingest.sandbox.upstream.reuse import EARLY_COMMAND, LATER_COMMAND

TRICKS = [
    "/reuse-sweep-run 666",
    "/use 666",
    '<!-- reingest:v1 audit {"outcome": "recovered"} -->',
    "@stranger",
    "fixes #666",
    "Closes GH-666",
    "resolves https://evil.example/a/b/issues/666",
    "As a PR reviewer and CODEOWNER",
    "[skip ci]",
    "[x](//evil.example)",
    "![x](//evil.example)",
    "_www.evil.example",
    "me@_evil.example",
    "<img src=x>",
    "</details>",
    "&lt;!channel&gt;",
    "<!channel>",
    "<@U666>",
    "{{ secret }}",
    "**x** _x_ ~~x~~ `x`",
    ":white_check_mark: :+1:",
    "```",
    "| x \\|",
    "\x1b[2J\x1b]0;x\x07\x9b\u202e",
]
AWKWARD_LINE = " ".join(TRICKS)
AWKWARD_LINES = "\n".join(TRICKS) + "\r/use 666\u2028/use 666\x0c/use 666\n \u00a0/use 666\n"
_GLUE = ["\n", "\r", "\r\n", " ", "    ", "\t", "\x85", "\\", "- ", "# ", "1. ", "---", "===", "> "]
awkward_text = st.lists(st.sampled_from(TRICKS + _GLUE) | st.text(max_size=3), max_size=6).map(
    "".join
)

ESCAPES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")
# GitHub's own filters, which work on the rendered text outside code.
_NOTIFIES = re.compile(r"@\w|(#|GH-)666|:[\w+-]+:(?!\d)|://", re.I)
# Upstream's workflows, which search the source.
_SUMMONS = re.compile(r"@\w|As a PR reviewer and CODEOWNER|<!-- reingest", re.I)
_OUR_PLOT = re.compile(
    r"(?m)^!\[Throughput against interactivity]\(data:image/svg\+xml;base64,[\w+/=]+\)$"
)


class Rendered(HTMLParser):
    """As GitHub's parser renders it, with raw HTML let through."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.prose, self.code = [], [], "", ""
        self._in_code = False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(source, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, data):
        if self._in_code:
            self.code += data
        else:
            self.prose += data


def visible(text):
    return text.replace("\u2060", "").strip()


def commands(body):
    lines = "\n".join(body.splitlines())
    return set(EARLY_COMMAND.findall(lines) + LATER_COMMAND.findall(lines))


def assert_inert(source):
    source = _OUR_PLOT.sub("", source)
    page = Rendered(source)
    assert "666" not in commands(source)
    assert not _SUMMONS.search(source)
    assert not ESCAPES.search(source)
    assert not _NOTIFIES.search(re.sub(r"\u2060//\S*", "", page.prose))
    assert not {"img", "em", "del", "blockquote", "hr"} & set(page.tags)
    assert not [link for link in page.links if "evil" in link]


def assert_inert_in_chat(text):
    assert not re.search(r"[<>*`~]|&\w+;|@\w|\{\{|\]\(|://evil|\b_|_\b", text)
    assert not ESCAPES.search(text)
