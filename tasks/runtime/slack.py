"""A message for Slack's webhook. Prefect's block sends no `text`, so a phone shows no preview."""

import re

import httpx
from prefect.blocks.notifications import SlackWebhook
from prefect.utilities.urls import validate_restricted_url

SECONDS_TO_SEND = 30


def is_plain_webhook(block: object) -> bool:
    """Whether this is a Slack block with a URL as Slack hands them out."""
    return isinstance(block, SlackWebhook) and bool(
        re.match("https?://[^/]+/services/", block.url.get_secret_value())
    )


def post(block: SlackWebhook, subject: str, body: str) -> None:
    """Sends text that is already safe for a chat. An error may hold the secret URL."""
    url = block.url.get_secret_value()
    if not block.allow_private_urls:
        validate_restricted_url(url)
    text = f"*{subject}*" if body == subject else f"*{subject}*\n{body}"
    message = {"text": text, "unfurl_links": False}
    httpx.post(url, json=message, timeout=SECONDS_TO_SEND).raise_for_status()
