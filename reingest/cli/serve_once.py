"""`reingest serve --once`: one round of the scheduled flows, for cron or GitHub Actions."""

from pathlib import Path

import click

from reingest.cli.connection import EXIT_INTERRUPTED
from reingest.cli.layout import echo
from reingest.cli.output import print_json, styled
from reingest.cli.server import access, embedded
from reingest.cli.server.home import ServerHome
from reingest.findings import Outcome
from reingest.text import one_line

FAILURES = (Outcome.FAILED, Outcome.UNVERIFIED, "crashed")


def serve_once(folder: Path, *, as_json: bool) -> int:
    """Runs the round on a server without a scheduler, and returns the exit code."""
    home = ServerHome(folder)
    access.prepare(home)
    embedded.start(home)
    from tasks.runtime.one_round import run_round

    flows = []
    try:
        for each in run_round(folder):
            flows.append(each)
            line = f"{styled(one_line(each.run), bold=True)}: {each.outcome}"
            echo(f"{line}. {one_line(each.message)}" if each.message else line, err=as_json)
    except KeyboardInterrupt:
        click.echo("\nInterrupted. The next round carries on.", err=True)
        return EXIT_INTERRUPTED
    finally:
        embedded.stop()
    if as_json:
        print_json({"flows": flows})
    return int(any(each.outcome in FAILURES for each in flows))
