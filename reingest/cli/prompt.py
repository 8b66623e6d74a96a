"""Asking the person at the terminal."""

import sys

import click

from reingest.consent import Answer


def ask_yes_or_no(question: str, accept: frozenset[str] = frozenset()) -> Answer | None:
    """Returns their answer, or None if standard input ends without one."""
    try:
        return Answer(click.confirm(question, err=True), accept)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        return None
