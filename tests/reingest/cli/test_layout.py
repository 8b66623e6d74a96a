import re
import sys

import click
import pytest

from reingest.cli.layout import table, wrap
from tests.terminals import at_a_terminal

URL = "https://github.com/SemiAnalysisAI/InferenceX/actions/runs/30000000001/job/80000000001"
CAUSE = "the merge run started a sweep of its own, because nobody had pinned a finished one"


@pytest.fixture
def narrow(monkeypatch):
    """Call it in the test, since pytest replaces `sys.stdout` after the fixtures have run."""
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("NO_COLOR", "1")
    return lambda: monkeypatch.setattr(sys.stdout, "isatty", lambda: True)


def test_lines_wrap_between_words_and_keep_their_indent():
    text = f"  {click.style('stop drift', bold=True)}: the image has changed\n\nok"
    assert click.unstyle(wrap(text, 23)) == "  stop drift: the image\n    has changed\n\nok"


def test_links_and_commands_stay_whole():
    assert wrap(f"See {URL} or run `reingest plan 7 --json`.", 20).splitlines() == [
        "See",
        f"  {URL}",
        "  or run",
        "  `reingest plan 7 --json`.",
    ]


def test_a_table_wraps_inside_its_columns(narrow):
    narrow()
    assert table([("#2382", "recoverable", CAUSE)], ("PR", "State", "Cause")) == [
        "PR     State        Cause",
        "#2382  recoverable  the merge run",
        "                    started a sweep of",
        "                    its own, because",
        "                    nobody had pinned",
        "                    a finished one",
    ]


def test_a_table_cuts_no_word(narrow):
    narrow()
    assert table([("Audit", URL)]) == [f"Audit  {URL}"]


def test_a_table_in_a_pipe_has_one_line_a_row():
    assert table([("#2382", CAUSE * 3)]) == [f"#2382  {CAUSE * 3}"]


def test_figures_line_up_and_cells_stay_text():
    rows = [("恢复", "1"), ("[red]a\x1b\n:x:", "100")]
    assert table(rows, figures=True) == ["恢复           1", "[red]a\ufffd :x:  100"]


def test_no_line_of_the_scenario_list_is_wider_than_the_terminal(tmp_path):
    with at_a_terminal("demo", "--list", env={"COLUMNS": "80"}, folder=tmp_path) as terminal:
        assert terminal.finish() == 0
    assert re.search(r"^forgot-reuse  +\w", click.unstyle(terminal.screen), re.MULTILINE)
    assert max(map(len, click.unstyle(terminal.screen).splitlines())) <= 80
