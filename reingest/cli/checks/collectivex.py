"""`reingest check collectivex`."""

from pathlib import Path
from typing import Any

import click

from reingest.cli.layout import echo
from reingest.cli.output import (
    EXIT_STOPPED,
    FOLDER,
    format_findings,
    json_option,
    print_json,
    styled,
)
from reingest.collectivex.files import files_in
from reingest.collectivex.validation import Validator, ValidResults
from reingest.text import count


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@json_option
def collectivex(folder: Path, as_json: bool) -> None:
    """Validate CollectiveX results before committing them. DIR is collectivex/results."""
    results = Validator().validate(files_in(folder))
    if isinstance(results, ValidResults):
        if as_json:
            print_json({"verdict": "ok", "summary": results.counts, "findings": []})
        else:
            echo(_describe(results.counts))
        return
    if as_json:
        print_json({"verdict": "stop", "summary": None, "findings": results})
    else:
        echo(format_findings(results))
        echo(f"{count(len(results), 'problem')}: a commit of this would not be stored.")
    raise SystemExit(EXIT_STOPPED)


def _describe(counts: dict[str, Any]) -> str:
    ok = styled("ok", fg="green", bold=True)
    if not counts["measured_cases"]:
        return f"{ok}: valid, but no case is measured, so a commit of this would be skipped"
    others = counts["terminal_counts"]
    return f"{ok}: " + styled(
        f"{counts['measured_cases']:,} of {count(counts['requested_cases'], 'case')} measured "
        f"on {', '.join(counts['covered_skus'])}; "
        f"{others['failed']} failed, {others['unsupported']} unsupported; "
        f"{counts['terminal_points']:,} of {count(counts['requested_points'], 'point')} final"
    )
