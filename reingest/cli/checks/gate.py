"""`reingest check gate`."""

import click

from reingest.cli.layout import echo
from reingest.cli.output import json_option, print_json
from reingest.errors import BadInput
from reingest.upstream.gate import ACTIONS, MERGE_INGEST, PUSH_SWEEP, Event, Gate, decide


@click.command()
@click.option("--action", type=click.Choice(ACTIONS), required=True, help="The PR event.")
@click.option("--label", default="", help="The label that was added or removed.")
@click.option("--labels", multiple=True, metavar="A,B", help="The PR's labels. May be repeated.")
@click.option("--fork", is_flag=True, help="The head is in another repository.")
@click.option("--draft", is_flag=True, help="The PR is a draft.")
@click.option("--skip-sweep", is_flag=True, help="The head commit's message has [skip-sweep].")
@click.option("--reuse-authorized", is_flag=True, help="A maintainer has pinned a valid run.")
@click.option("--push-sweep", is_flag=True, help="Use the rules from before merge-ingest.yml.")
@json_option
def gate(
    action: str, label: str, labels: tuple[str, ...], push_sweep: bool, as_json: bool, **facts: bool
) -> None:
    """Say which jobs of the sweep an event on a PR runs. Its changelog is taken to be valid."""
    if action in ("labeled", "unlabeled") and not label.strip():
        raise BadInput(f"--action {action} needs --label")
    label = label.strip()
    event = Event(action, label, _labels_after(action, label, labels), **facts)
    decided = decide(event, PUSH_SWEEP if push_sweep else MERGE_INGEST)
    if as_json:
        print_json(decided)
    else:
        echo("\n".join(format_gate(decided)))


def _labels_after(action: str, label: str, lists: tuple[str, ...]) -> frozenset[str]:
    """Returns the labels after the event, whether those before or after it were given."""
    names = frozenset(name.strip() for name in ",".join(lists).split(","))
    others = frozenset(name for name in names if name.lower() != label.lower())
    return {"labeled": others | {label}, "unlabeled": others}.get(action, names)


def format_gate(gate: Gate) -> list[str]:
    runs = {True: "runs", False: "skipped", "unknown": "unknown"}
    jobs = (
        f"check-changelog: {gate.check_changelog}, reuse-sweep-gate: {gate.reuse_gate}, "
        f"setup: {runs[gate.setup]}, canary-select: {runs[gate.canary]}"
    )
    return [str(gate), jobs]
