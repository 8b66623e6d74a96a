"""Prefect as the host of the tasks."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import TypeVar

import httpx
from prefect import get_client, get_run_logger
from prefect.artifacts import create_markdown_artifact, create_progress_artifact
from prefect.client.schemas.filters import ArtifactFilter
from prefect.context import FlowRunContext
from prefect.runtime import flow_run

from reingest.clock import SystemClock
from reingest.host import Host, Notice
from reingest.pace import Pace
from reingest.settings import Settings
from reingest.text import one_line
from tasks.runtime import incidents_page, notices
from tasks.runtime.locks import server_lock
from tasks.runtime.retries import run_as_task

T = TypeVar("T")


class PrefectHost(Host):
    """Made inside a flow run. `terminal` also hears all that happens, and may keep the locks."""

    def __init__(self, settings: Settings, terminal: Host, *, local_locks: bool = False) -> None:
        self._settings = settings
        self._terminal = terminal
        self._local_locks = local_locks
        self._flow_context = copy_context()
        self._said: set[tuple[str, str]] = set()
        self.tasks_run = 0

    def run_task(self, name: str, work: Callable[[], T]) -> T:
        self.tasks_run += 1
        watched = partial(self._terminal.run_task, name, work)
        return self._in_flow(partial(run_as_task, name, watched, self._settings.patience))

    def lock(self, name: str) -> AbstractContextManager[object]:
        if self._local_locks:
            return self._terminal.lock(name)
        pace = Pace(SystemClock(), self._settings.poll_seconds, self._settings.patience)
        return server_lock(name, pace, self.progress)

    def progress(self, message: str, url: str = "") -> None:
        self._terminal.progress(message, url)
        if (message, url) not in self._said:
            self._said.add((message, url))
            self._in_flow(get_run_logger).info("%s", one_line(f"{message} {url}"))

    def notify(self, notice: Notice) -> None:
        self._terminal.notify(notice)
        logger = self._in_flow(get_run_logger)
        repo = "" if "repo" in self._settings.problems() else self._settings.repo
        try:
            notice = self._with_link_to_incidents(notice)
            self._in_flow(partial(notices.send, notice, self._settings.notify, repo))
        except Exception as error:  # the server is away, which must not end a recovery
            logger.warning("Could not notify (%s): %s", type(error).__name__, notice.key)

    def show(self, key: str, markdown: str) -> None:
        self._terminal.show(key, markdown)
        with suppress(httpx.HTTPError):  # the audit comment must not depend on the server
            self._in_flow(partial(_keep_page, re.sub("[^a-z0-9]+", "-", key.lower()), markdown))

    def show_progress(self, key: str, percent: float, description: str) -> None:
        self._in_flow(partial(create_progress_artifact, percent, key, description))

    def _with_link_to_incidents(self, notice: Notice) -> Notice:
        has_ui = not self._local_locks  # a command's own server has none
        page = self._in_flow(incidents_page.find_page) if has_ui and self._settings.notify else None
        link = page and ("All incidents", self._in_flow(partial(incidents_page.url_of, page)))
        return replace(notice, links=(*notice.links, link)) if link else notice

    def _in_flow(self, call: Callable[[], T]) -> T:
        """A thread that a task starts does not inherit the flow run."""
        return call() if FlowRunContext.get() else self._flow_context.copy().run(call)


def _keep_page(key: str, markdown: str) -> None:
    """A resumed run starts from the top, and shows the same pages again."""
    same = ArtifactFilter.model_validate(
        {"key": {"any_": [key]}, "flow_run_id": {"any_": [flow_run.id]}}
    )
    with get_client(sync_client=True) as client:
        kept = [page.data for page in client.read_artifacts(artifact_filter=same)]
    if markdown not in kept:
        heading = re.match("#+ (.*)", markdown)
        create_markdown_artifact(markdown, key, description=heading[1] if heading else None)
