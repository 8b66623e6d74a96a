from datetime import date

import pytest

from reingest.curves.corrections import listing_of_whole_run
from reingest.withdrawal.purge_list import purge_line, with_line

START = b"export const PURGED_RUNS: ReadonlySet<number> = new Set([\n"


def test_the_line_goes_last_and_nothing_else_changes():
    before = START + b"  // old ones\n  11, // why ]);\n\n  12,\n"
    after = b"]);\n\nexport const OTHER = new Set([\n  13,\n]);\n"
    assert with_line(before + after, "14, // x") == before + b"  14, // x\n" + after


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"export const PURGED_RUNS = new Set([11, 12]);\n",
        START + b"  ...OLD,\n]);\n",
        START + b"  11\n]);\n",
        START + b"  11,\n].filter(isOld));\n",
        START + b"  /*\n]);\n*/\n]);\n",
    ],
)
def test_another_shape_is_left_alone(text):
    assert with_line(text, "14,") is None


@pytest.mark.parametrize("line_break", ["\n", "\r", "\u2028", "\u2029"])
def test_a_reason_cannot_leave_its_comment(line_break):
    line = purge_line(14, date(2026, 9, 1), f"bad{line_break}15,")
    assert line == "14, // 2026-09-01 | Reason: bad 15,"


def test_a_run_that_only_a_comment_names_is_not_purged():
    text = START + b"  11, // replaced by [12, 13]\n  // 14,\n  115,\n]);\n"
    assert [run for run in range(11, 16) if listing_of_whole_run(text, run)] == [11]
