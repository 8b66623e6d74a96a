"""Loopback servers that give the replies they are told to."""

from contextlib import contextmanager

from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.wire import Listener


@contextmanager
def stub(*replies, clock=None):
    """Each reply is given once, and the last for ever. A reply may be a function of the request."""
    requests = []

    def answer(request):
        reply = replies[min(len(requests), len(replies) - 1)]
        requests.append(request)
        return reply(request) if callable(reply) else reply

    server = Listener("stub", answer, clock or VirtualClock())
    server.requests = requests
    try:
        yield server
    finally:
        server.close()
