"""`reingest check curves`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from reingest.cli.layout import echo
from reingest.cli.output import git_option, json_option, print_json, styled
from reingest.text import count, one_line

if TYPE_CHECKING:
    from reingest.curves.sharing import MergeCurves


@click.command()
@git_option
@click.argument("merges", metavar="MERGE...", nargs=-1, required=True)
@json_option
def curves(clone: Path, merges: tuple[str, ...], as_json: bool) -> None:
    """Name the keys that a merge left out of its curves."""
    from reingest.curves.sharing import curves_of_merge
    from reingest.dashboard.names import Names
    from reingest.git.history import History, committed_at
    from reingest.settings import Settings

    commits = list(map(History.open(clone).commit, merges))
    # Offline, only the built-in aliases and drafter graphs are known.
    found = [
        curves_of_merge(commit, Settings(), Names(lambda _: None, {}, as_of=committed_at(commit)))
        for commit in commits
    ]
    if as_json:
        print_json([each.model_dump(mode="json") for each in found])
    else:
        echo("\n".join(line for each in found for line in _lines(each)))


def _lines(found: "MergeCurves") -> list[str]:
    left_out = found.keys_left_out
    verdict = "unknown" if left_out is None else f"leaves out {count(len(left_out), 'key')}"
    details = [found.reason] if found.reason else []
    details += [f"upstream's planner rejects it: {error}" for error in found.planner_errors]
    for curve in found.curves:
        swept = f"{count(curve.points, 'point')} of {', '.join(curve.keys)}"
        details.append(f"{curve.effect} {curve.curve} with {swept}")
        if curve.keys_left_out:
            others = count(curve.points_left_out, "point")
            details[-1] += f", but without {others} of {', '.join(curve.keys_left_out)}"
    heading = styled(f"{found.merge[:10]} {verdict}", bold=True)
    return [heading, *(f"  {one_line(line)}" for line in details)]
