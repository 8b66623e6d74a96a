"""Repeats a request that Prefect's server turned away because SQLite was busy.

Many of its transactions read and then write. SQLite refuses such a write at once, without waiting,
if another connection is writing, and the server answers 503. Prefect's Python client tries again,
but its UI does not.
"""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]

PAUSES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, *[1] * 9)


class RetryWhenBusy:
    def __init__(self, app: App) -> None:
        self._app = app

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        heard: list[Message] = []
        for pause in PAUSES:
            if await self._answers(dict(scope), _replaying(heard, receive), send):
                return
            await asyncio.sleep(pause)
        await self._app(scope, _replaying(heard, receive), send)

    async def _answers(self, scope: Message, receive: Receive, send: Send) -> bool:
        is_busy = False

        async def send_unless_busy(message: Message) -> None:
            nonlocal is_busy
            is_busy |= message.get("status") == 503
            if not is_busy:
                await send(message)

        try:
            await self._app(scope, receive, send_unless_busy)
        except Exception:  # the server raises its error again once it has answered
            if not is_busy:
                raise
        return not is_busy


def _replaying(heard: list[Message], receive: Receive) -> Receive:
    """Returns a `receive` that first repeats what earlier tries have read."""
    earlier = list(heard)

    async def again() -> Message:
        if earlier:
            return earlier.pop(0)
        heard.append(message := await receive())
        return message

    return again
