"""Withdrawing at a `Desk`, and what the sandbox's dashboard truly shows."""

from collections import Counter

from flows.withdraw import run_withdrawal
from reingest.consent import Consent
from reingest.sandbox.upstream.dashboard import curve_of
from reingest.withdrawal.report import WithdrawalRequest


def withdraw(desk, target=None, *, reason="wrong", accept=(), yes=True, dry_run=False):
    with desk.services() as services:
        request = WithdrawalRequest(str(target or desk.box.target), reason)
        return run_withdrawal(services, request, Consent(yes, frozenset(accept)), dry_run=dry_run)


def on_show(world, curves):
    """Returns, for each curve, each run that it shows with its number of points. All is sorted."""
    with world.locked():
        rows = world.dashboard.list_displayed_points()
    runs = (Counter(r.run.source.id for r in rows if curve_of(r.point) == c) for c in curves)
    return sorted(sorted(each.items()) for each in runs)
