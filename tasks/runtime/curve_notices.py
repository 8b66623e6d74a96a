"""Telling of each wrong curve once, although one notice names many."""

import hashlib
from contextlib import suppress

from prefect import get_client
from prefect.client.schemas.actions import VariableCreate
from prefect.exceptions import ObjectAlreadyExists

from reingest.scan.curve_notices import key_of, notice_of_wrong_curves, notices_of_purges
from reingest.scan.report import ScanReport, WrongCurve
from reingest.services import Services
from tasks.runtime.listing import every
from tasks.runtime.notices import PREFIX
from tasks.runtime.task import task

TOLD = f"{PREFIX}curve-"  # so they are forgotten along with old notices


@task
def announce_curves(services: Services, found: ScanReport) -> None:
    """Tells of the newly wrong curves in one notice, and of how each merged purge has ended."""
    for notice in notices_of_purges(found.withdrawals):
        services.host.notify(notice)
    if not found.wrong_curves:
        return
    listed = every("variables", variables={"name": {"like_": TOLD}}, sort="CREATED_DESC")
    told = {variable["name"] for variable in listed}
    news = [wrong for wrong in found.wrong_curves if _variable(services, wrong) not in told]
    if news:
        services.host.notify(notice_of_wrong_curves(news))  # first, so that a death loses nothing
    with get_client(sync_client=True) as client:
        for wrong in news:
            with suppress(ObjectAlreadyExists):
                mark = VariableCreate(name=_variable(services, wrong), value=wrong.curve)
                client.create_variable(mark)


def _variable(services: Services, wrong: WrongCurve) -> str:
    """With other recipients, a curve is news again."""
    settings = services.settings
    blocks = [] if "notify" in settings.problems() else sorted(settings.notify)
    digest = hashlib.sha256(f"{settings.repo} {blocks} {key_of(wrong)}".encode()).hexdigest()
    return f"{TOLD}{digest[:24]}"
