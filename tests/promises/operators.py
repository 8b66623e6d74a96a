"""Operators whose machines die, and operators who work at the same time."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property
from random import Random
from threading import Condition

from reingest.errors import Failure
from reingest.sandbox.faults import ALWAYS, HANG_UP


class Death(BaseException):
    """Nothing in the product may catch it."""


class Machine:
    """A clock, and a cable: once that is cut no request gets out, and the first wait is fatal."""

    def __init__(self, clock):
        self.now, self._clock, self.is_dead = clock.now, clock, False

    def sleep(self, seconds):
        if self.is_dead:
            raise Death
        self._clock.sleep(seconds)

    def die(self):
        self.is_dead = True
        return HANG_UP


def recover_and_die(desk, side, match, nth=1, **options):
    """Dies `before` or `after` the nth matching request. The report, if it never came to that."""
    faults, clock, machine = desk.faults, desk.clock, Machine(desk.clock)
    hooks = [
        faults.before(lambda request: machine.is_dead, HANG_UP, times=ALWAYS),
        getattr(faults, side)(match, machine.die, nth=nth),
    ]
    desk.clock = machine
    try:
        return desk.recover(**options)
    except Death:
        return None
    except Failure:
        if machine.is_dead:
            return None
        raise
    finally:
        desk.clock = clock
        faults.hooks[:] = [hook for hook in faults.hooks if all(hook is not h for h in hooks)]
        desk.move_to_another_machine()


def _unlock_cached_properties():
    """Before Python 3.12 all threads share their locks, which two machines would not."""
    if sys.version_info >= (3, 12):
        return
    gc.unfreeze()  # `get_objects` omits what tests/conftest.py has frozen
    for candidate in gc.get_objects():
        if type(candidate) is cached_property:
            candidate.lock = nullcontext()
    gc.collect()
    gc.freeze()


def recover_together(desk, tokens, seed, **options):
    """One operator runs at a time, and the dice may hand over at any of their API requests."""
    _unlock_cached_properties()
    dice, turn, waiting = Random(seed), Condition(), list(tokens)

    def wait_for_turn(token):
        with turn:
            turn.notify_all()
            # An operator whose held request timed out may have finished without it.
            turn.wait_for(lambda: token not in waiting or waiting[0] is token)

    def is_in_turn(request):
        sender = request.headers.get("authorization")
        is_theirs = any(sender == f"Bearer {token.secret}" for token in waiting[:1])
        return is_theirs and not request.path.endswith("/zip")  # downloads go side by side

    def maybe_hand_over():
        if dice.random() < 0.4:
            with turn:
                waiting.append(token := waiting.pop(0))
            wait_for_turn(token)

    def work(token):
        wait_for_turn(token)
        try:
            return desk.recover(token=token, **options)
        finally:
            with turn:
                waiting.remove(token)
                turn.notify_all()

    hook = desk.faults.before(is_in_turn, maybe_hand_over, times=ALWAYS)
    try:
        with ThreadPoolExecutor(len(tokens)) as pool:
            return list(pool.map(work, tokens))
    finally:
        desk.faults.hooks[:] = [other for other in desk.faults.hooks if other is not hook]
