"""`reingest sandbox`: a local GitHub to rehearse against."""

import json
import shlex
import signal
import sys
import time
from contextlib import suppress

import click

from reingest.cli.connection import rehearsal_home


@click.command()
@click.argument("scenario", default="forgot-reuse")
@click.option(
    "--latency",
    type=click.FloatRange(0, 60_000),
    default=0,
    metavar="MS",
    help="Delay each reply by this many milliseconds.",
)
def sandbox(scenario: str, latency: float) -> None:
    """Serve a local GitHub and dashboard to rehearse against.

    Prints one line of JSON: `env` holds the variables that point reingest at it, `target` is
    what to recover, and `ledger_url` tells what has been done to it. Runs until it is stopped.
    `reingest demo --list` names the scenarios.
    """
    from reingest.sandbox.server import Sandbox

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        Sandbox.open(scenario, latency_ms=latency) as box,
        rehearsal_home() as own,
    ):
        env = box.env | own
        click.echo(json.dumps(box.describe() | {"env": env}))
        if sys.stdout.isatty():
            variables = shlex.join(f"{name}={value}" for name, value in env.items())
            steps = f"export {variables}\nreingest doctor"
            click.echo(f"\nIn another terminal:\n\n{steps}\n\nCtrl-C stops it.", err=True)
        while True:
            time.sleep(3600)
