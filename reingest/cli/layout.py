"""Sections, tables and line wrapping for the terminal."""

import re
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, TextIO

import click

from reingest.cli.output import EXIT_CODES, print_json, styled
from reingest.text import one_line

LINES_SHOWN = 12
INDENT = "  "
UNLIMITED = 100_000  # the width of a pipe or a file, whose reader wants whole lines
# A word with the spaces before it. A `command` counts as one word, so that it can be copied.
_WORD = re.compile(r" *(?:`[^`]*`|[^ ])+")


def echo(text: str, *, err: bool = False) -> None:
    """Prints text that is safe to print. On a terminal, long lines are wrapped between words."""
    click.echo(wrap(text, _width_of(sys.stderr if err else sys.stdout)), err=err)


def wrap(text: str, width: int) -> str:
    """Wraps each line between words, and indents its rest. A longer word, as a URL, stays whole."""
    if width == UNLIMITED:
        return text
    from rich.cells import cell_len

    lines = []
    for line in text.split("\n"):
        visible = click.unstyle(line)
        margin = " " * (len(visible) - len(visible.lstrip(" "))) + INDENT
        first, *words = _WORD.findall(line) or [""]
        lines.append(first)
        for word in words:
            if cell_len(click.unstyle(lines[-1] + word)) <= width:
                lines[-1] += word
            else:
                lines.append(margin + word.lstrip(" "))
    return "\n".join(lines)


def section(title: str, lines: Sequence[str]) -> str:
    """Indents lines that are safe to print under a title. Without lines, it returns nothing."""
    return (
        "\n".join([styled(title, bold=True), *(INDENT + line for line in lines)]) if lines else ""
    )


def table(
    rows: Iterable[Sequence[str]],
    header: Sequence[str] = (),
    *,
    figures: bool = False,
    bold_names: bool = False,
) -> list[str]:
    """Returns the lines of a table that fits the terminal, also inside a section.

    Cells are plain text, and may be anyone's. They wrap between words and are never cut. With
    `figures`, all columns but the first are aligned to the right. With `bold_names`, the first is
    bold.
    """
    cells = [[one_line(cell) for cell in row] for row in rows]
    if not cells:
        return []
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[one_line(name) for name in header], *cells] if header else cells
    widths = _column_widths(cells, _width_of(sys.stdout) - len(INDENT))
    grid = Table.grid(padding=(0, len(INDENT), 0, 0))
    for number, width in enumerate(widths):
        grid.add_column(width=width, justify="right" if figures and number else "left")
    for number, row in enumerate(cells):
        name, *values = map(Text, row)
        name.stylize("bold" if bold_names else "")
        grid.add_row(name, *values, style="dim" if header and not number else None)
    lines = []
    for segments in Console(width=UNLIMITED).render_lines(grid, pad=False):
        line = "".join(
            styled(text, bold=True) if style and style.bold and text.strip() else text
            for text, style, _ in segments
        ).rstrip()
        is_header = any(segment.style and segment.style.dim for segment in segments)
        lines.append(styled(line, dim=True) if is_header else line)
    return lines


def few(items: Iterable[str]) -> list[str]:
    """Returns the first items as lines, and a last line that counts the others."""
    lines = list(map(one_line, items))
    if hidden := lines[LINES_SHOWN:]:
        lines[LINES_SHOWN:] = [f"... and {len(hidden)} more; --json has them all"]
    return lines


def _column_widths(rows: list[list[str]], room: int) -> list[int]:
    """Narrows the widest columns until all fit. Rich would do so too, but it would cut words."""
    from rich.cells import cell_len

    columns = list(zip(*rows, strict=True))
    widths = [max(1, *map(cell_len, column)) for column in columns]
    least = [max(map(cell_len, " ".join(column).split()), default=1) for column in columns]
    for _ in range(sum(widths) + len(INDENT) * (len(widths) - 1) - room):
        if narrowable := [n for n, width in enumerate(widths) if width > least[n]]:
            widths[max(narrowable, key=widths.__getitem__)] -= 1
    return widths


def _width_of(stream: TextIO) -> int:
    return shutil.get_terminal_size().columns if stream.isatty() else UNLIMITED


def finish(report: dict[str, Any], text: Callable[[], str], *, as_json: bool) -> NoReturn:
    """Prints a command's report in either form, and exits with the code of its outcome."""
    if as_json:
        print_json(report)
    else:
        echo(text())
    raise SystemExit(EXIT_CODES.get(report["outcome"], 0))
