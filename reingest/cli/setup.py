"""`reingest setup`."""

import json
import os
import select
import sys
from typing import TYPE_CHECKING, Any

import click

from reingest.cli.connection import settings_options
from reingest.cli.layout import echo
from reingest.cli.server.access import reach
from reingest.cli.server.stored import COLLECTIVEX, CREDENTIALS, SETTINGS, stored_values
from reingest.errors import BadInput

if TYPE_CHECKING:
    from reingest.settings import Settings

SLACK_VARIABLE = "REINGEST_SLACK_WEBHOOK"
SLACK_BLOCK = "slack-webhook/reingest"
SNAPSHOT_QUESTION = "Turn on the weekly snapshot? It spends GPU time"
POSTING_QUESTION = "Post on GitHub? That is a status issue, and a check and comments on PRs"
SECONDS_FOR_INPUT = 5
MOST_PIPED_BYTES = 65536


@click.command()
@settings_options
def setup(overrides: dict[str, str]) -> None:
    """Store the tokens and settings as Prefect blocks. Run it again to change them.

    In a terminal it asks. In a script it takes the token from GH_TOKEN or standard input, Slack's
    webhook from REINGEST_SLACK_WEBHOOK, and the rest from REINGEST_* variables and options.
    A stored token is kept if standard input is empty, or silent for 5 seconds.
    """
    from reingest.collectivex.access import Access
    from reingest.heartbeat import checked_url
    from reingest.settings import (
        Credentials,
        Settings,
        fields_of,
        from_environment,
        home_folder,
        validated,
    )

    home = home_folder()
    stored = stored_values(home, SETTINGS, CREDENTIALS, COLLECTIVEX)
    secrets = from_environment(Credentials, os.environ)
    values = stored | from_environment(Settings, os.environ) | overrides | secrets
    webhook = os.environ.get(SLACK_VARIABLE, "").strip()
    access = from_environment(Access, os.environ)
    origin = "taken from the environment" if "token" in secrets else "left as it was"
    if sys.stdin.isatty():
        answers = _ask(values, overrides)
        values |= answers
        origin = "as typed" if "token" in answers else origin
        webhook = webhook or _ask_secret("Slack webhook URL", "to leave it as it is")
        access |= _ask_collectivex()
    elif "token" not in secrets and (piped := _piped(can_do_without="token" in stored)):
        values["token"], origin = piped, "taken from standard input"
    settings = validated(Settings, fields_of(Settings, values) | overrides)
    credentials = validated(Credentials, fields_of(Credentials, values))
    if credentials.heartbeat_url:
        checked_url(credentials.heartbeat_url)
    if webhook:
        _require_webhook(webhook)
        settings.notify = list(dict.fromkeys([*settings.notify, SLACK_BLOCK]))

    server = reach(home)
    from prefect.blocks.notifications import SlackWebhook
    from pydantic import SecretStr

    from blocks import collectivex, configuration

    database = collectivex.save(access)
    if webhook:
        SlackWebhook(url=SecretStr(webhook)).save(SLACK_BLOCK.partition("/")[2], overwrite=True)
    configuration.save(settings, credentials)
    changes = _changes(
        dict(Settings()) | stored, {**dict(settings), **dict(credentials), **dict(database)}
    )
    changes += [f"{SLACK_BLOCK}: webhook stored"] if webhook else []
    where = server.url if server.kind == "external" else home
    echo(f"Stored the credentials and settings for {settings.repo} in {where}")
    echo("Changed:" if changes else "Nothing has changed.")
    for change in changes:
        echo(f"  {change}")
    echo(f"GitHub token: {origin}")
    echo(f"Notifications: {', '.join(settings.notify) or 'none'}")
    echo(f"Posting on GitHub: {'on' if settings.post_on_github else 'off'}")
    echo(f"Weekly snapshot: {_describe_snapshot(settings)}")
    echo(f"CollectiveX ingest: {'on' if database.url else 'idle, with no database'}")
    echo("Next: `reingest doctor` checks them, and `reingest serve` puts them to work.")


def _describe_snapshot(settings: "Settings") -> str:
    if not settings.snapshot_schedule:
        return "off"
    if settings.snapshot_keys:
        return f"on, for {', '.join(settings.snapshot_keys)}"
    return (
        "on, but it stops until snapshot_keys is set; `reingest snapshot --dry-run` proposes keys"
    )


def _changes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """Returns a line for each value that differs. A secret's line holds neither value."""
    from pydantic import SecretStr

    lines = []
    for name, value in after.items():
        old = before.get(name)
        if isinstance(value, SecretStr):
            if value.get_secret_value() != old:
                lines.append(f"{name}: {'replaced' if old else 'stored'}")
        elif value != old:
            lines.append(f"{name}: {json.dumps(old)} -> {json.dumps(value)}")
    return lines


def _piped(*, can_do_without: bool) -> str:
    """A script may leave its standard input open and never write to it."""
    patience = SECONDS_FOR_INPUT if can_do_without else None
    data, source = b"", sys.stdin.fileno()
    while len(data) < MOST_PIPED_BYTES and select.select([source], [], [], patience)[0]:
        if not (more := os.read(source, MOST_PIPED_BYTES)):
            break
        data += more
    return data.decode("utf-8-sig", "replace").strip()


def _ask(values: dict[str, Any], overrides: dict[str, str]) -> dict[str, Any]:
    from reingest.settings import Credentials, Settings, from_environment, validated

    known = validated(Settings, {k: v for k, v in values.items() if k in Settings.model_fields})
    answers: dict[str, Any] = {}
    if "repo" not in overrides:
        answers["repo"] = click.prompt("Repository", default=known.repo)
    token_hint = "to leave it as it is" if "token" in values else ""
    if "token" in from_environment(Credentials, os.environ):
        token_hint = "to store the one in the environment"
    if token := _ask_secret("GitHub token", token_hint):
        answers["token"] = token
    if app_token := _ask_secret(f"Another token for {known.app_repo}", "to leave it as it is"):
        answers["app_token"] = app_token
    if heartbeat := _ask_secret("Heartbeat URL, to call after each scan", "to leave it as it is"):
        answers["heartbeat_url"] = heartbeat
    if "snapshot_schedule" not in overrides:
        answers["snapshot_schedule"] = click.confirm(SNAPSHOT_QUESTION, known.snapshot_schedule)
    if "post_on_github" not in overrides:
        answers["post_on_github"] = click.confirm(POSTING_QUESTION, known.post_on_github)
    return answers


def _ask_collectivex() -> dict[str, str]:
    questions = {
        "collectivex_database_url": "CollectiveX database URL",
        "collectivex_purge_secret": "The dashboard's cache-purge secret",
    }
    answers = {name: _ask_secret(text, "to leave it as it is") for name, text in questions.items()}
    return {name: answer for name, answer in answers.items() if answer}


def _ask_secret(name: str, if_empty: str) -> str:
    question = f"{name} (Enter {if_empty})" if if_empty else name
    default = "" if if_empty else None
    return str(click.prompt(question, default, hide_input=True, show_default=False)).strip()


def _require_webhook(url: str) -> None:
    """Checks the webhook's URL. Prefect's block would take any text, and then send nothing."""
    import logging

    from apprise import Apprise

    logging.getLogger("apprise").disabled = True  # it would log the URL
    if Apprise.instantiate(url) is None:
        raise BadInput(
            "that is no Slack webhook: one starts with https://hooks.slack.com/services/"
        )
