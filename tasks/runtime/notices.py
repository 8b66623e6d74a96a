"""Notices, sent once through Prefect's notification blocks.

Each is first written to a variable and marked there once it is sent. So one that could not be
sent, or whose run died, is still there for the next scan.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, cast

from prefect import get_client, get_run_logger
from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import VariableCreate, VariableUpdate
from prefect.client.schemas.objects import Variable
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from reingest.host import Notice
from reingest.text import chat
from tasks.runtime import slack
from tasks.runtime.listing import every

PREFIX = "reingest-notice-"
UNSENT, SENDING = "reingest-unsent", "reingest-sending"
SENDING_TAKES = timedelta(minutes=3)
TRIED_FOR = timedelta(days=3)
REMEMBERED_FOR = timedelta(days=100)  # longer than a scan looks back
# A variable holds 5,000 characters of JSON, in which one character can take twelve.
ROOM_FOR_SUBJECT = 500
ROOM_FOR_LINES = 2500

server_is_temporary = ContextVar("server_is_temporary", default=False)


def send(notice: Notice, blocks: Sequence[str], repo: str) -> None:
    if server_is_temporary.get():
        notice = _without_server(notice)
    for block in blocks:
        digest = hashlib.sha256(f"{repo} {block} {notice.key}".encode()).hexdigest()
        name = f"{PREFIX}{digest[:24]}"
        letter = {"block": block, **_render(notice)}
        with get_client(sync_client=True) as client:
            if _claim(client, name, letter):
                _deliver(client, name, letter)


def _without_server(notice: Notice) -> Notice:
    """Drops the links to a UI that will be gone, and the run's id, which is new in each round."""
    ui = f"{get_current_settings().ui_url}/"
    links = tuple(link for link in notice.links if not link[1].startswith(ui))
    return replace(notice, key=notice.key.replace(flow_run.id, ""), links=links)


def send_unsent(blocks: Sequence[str]) -> None:
    """Sends the notices for these blocks that failed or lost their sender, and forgets old ones."""
    found = every("variables", variables={"name": {"like_": PREFIX}}, sort="CREATED_DESC")
    with get_client(sync_client=True) as client:
        for notice in map(Variable.model_validate, reversed(found)):
            letter: Any = notice.value
            is_unsent = UNSENT in (notice.tags or ())
            kept = TRIED_FOR if is_unsent else REMEMBERED_FOR
            is_old = notice.created is not None and datetime.now(UTC) - notice.created > kept
            if is_old or (is_unsent and letter["block"] not in blocks):
                _forget(client, notice.name)
            elif is_unsent and not _is_being_sent(notice):
                _deliver(client, notice.name, letter)


def _forget(client: SyncPrefectClient, name: str) -> None:
    with suppress(ObjectNotFound):
        client.delete_variable_by_name(name)


def _claim(client: SyncPrefectClient, name: str, letter: dict[str, str]) -> bool:
    """Whether this run is the one to send the notice. Only one run can create the variable."""
    if known := client.read_variable_by_name(name):
        return UNSENT in (known.tags or ()) and not _is_being_sent(known)
    try:
        client.create_variable(VariableCreate(name=name, value=letter, tags=[UNSENT, SENDING]))
    except ObjectAlreadyExists:
        return False
    return True


def _is_being_sent(notice: Variable) -> bool:
    is_recent = notice.updated is not None and datetime.now(UTC) - notice.updated < SENDING_TAKES
    return is_recent and SENDING in (notice.tags or ())


def can_notify(block: str) -> bool:
    try:
        return isinstance(Block.load(block), NotificationBlock)
    except (ValueError, KeyError):  # no such block, or its type is not installed
        return False


def _deliver(client: SyncPrefectClient, name: str, letter: dict[str, str]) -> None:
    try:
        block = cast(Any, Block.load(letter["block"]))
        if slack.is_plain_webhook(block):
            slack.post(block, letter["subject"], letter["body"])
        else:
            with block.raise_on_failure():  # else Slack's block says nothing of a failure
                block.notify(body=letter["body"], subject=letter["subject"])
    except Exception as error:  # of any kind, and its text may hold the secret URL
        get_run_logger().warning(
            "Could not notify through %s (%s)",
            letter["block"],
            type(error).__name__,
        )
        if can_notify(letter["block"]):
            client.update_variable(VariableUpdate(name=name, value=letter, tags=[UNSENT]))
        else:
            _forget(client, name)
    else:
        client.update_variable(VariableUpdate(name=name, value=letter["subject"], tags=[]))


def _render(notice: Notice) -> dict[str, str]:
    lines = _cut("\n".join(map(chat, notice.lines)), ROOM_FOR_LINES)
    links = [f"{chat(label)}: {url}" for label, url in notice.links if url]
    subject = _cut(chat(notice.subject), ROOM_FOR_SUBJECT)
    # Apprise refuses to send an empty body.
    return {"subject": subject, "body": "\n".join([lines, *links]).strip() or subject}


def _cut(text: str, room: int) -> str:
    while len(json.dumps(text)) > room:
        text = text[: len(text) * 3 // 4] + "..."
    return text
