"""`reingest check artifacts`."""

from dataclasses import asdict
from pathlib import Path

import click

from reingest.cli.layout import echo
from reingest.cli.output import EXIT_STOPPED, FOLDER, format_findings, json_option, print_json
from reingest.findings import verdict
from reingest.results.artifacts import read_folder
from reingest.results.inspection import inspect
from reingest.text import count


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@json_option
def artifacts(folder: Path, as_json: bool) -> None:
    """Validate a sweep's artifacts. Each is a subfolder or a zip in DIR."""
    results = inspect(read_folder(folder))
    outcome = verdict(results.findings)
    if as_json:
        stored = {"rows": len(results.rows), "evals": len(results.evals)}
        counts = asdict(results.counts)
        print_json({"verdict": outcome, **counts, "stored": stored, "findings": results.findings})
    else:
        echo(f"{outcome}: {results.counts}")
        if outcome != "stop":
            rows, evals = (
                count(len(results.rows), "benchmark row"),
                count(len(results.evals), "eval"),
            )
            echo(f"The app would store {rows} and {evals}.")
        if results.findings:
            echo(format_findings(results.findings))
    if outcome == "stop":
        raise SystemExit(EXIT_STOPPED)
