"""Purging the dashboard's cache, which would otherwise serve old replies for a day."""

from reingest.collectivex.context import IngestContext
from reingest.collectivex.values import dig
from reingest.errors import Failure
from reingest.findings import Finding, Outcome
from reingest.findings.collectivex import CACHE_NOT_PURGED, PURGE_FAILED
from reingest.http.replies import Forbidden
from reingest.services import Services

# Without a scope, the endpoint would drop the cache of the main dashboard too.
SCOPE = "collectivex"


def purge_if_owed(services: Services, context: IngestContext) -> None:
    """Purges the cache if rows have changed.

    A failure is a finding, and the next run tries again.
    """
    if not context.purge_owed:
        return
    context.purge_owed = False
    report = context.report
    if secret := context.access.collectivex_purge_secret:
        try:
            _purge(services, context, secret.get_secret_value())
        except Failure as failure:
            report.other_findings.append(_not_purged(failure))
            report.ending = Outcome.FAILED
            return
        report.purged = True
    elif not context.access.is_embedded and CACHE_NOT_PURGED() not in report.other_findings:
        report.other_findings.append(CACHE_NOT_PURGED())
    context.notes.purge_owed.erase()


def _purge(services: Services, context: IngestContext, secret: str) -> None:
    bypass = context.access.collectivex_bypass_secret
    headers = {"x-vercel-protection-bypass": bypass.get_secret_value()} if bypass else {}
    dashboard = services.connect(services.settings.dashboard_url, secret, headers)
    # Otherwise a removed run would be served once more.
    path = f"/invalidate?scope={SCOPE}{'&immediate=true' if context.report.archive else ''}"
    try:
        reply = services.pace.write_once(lambda: None, lambda: dashboard.write("POST", path))
    except Forbidden:
        raise Failure("the dashboard refused the secret") from None
    if dig(reply, "invalidated") is not True:
        raise Failure("the dashboard did not confirm it")


def _not_purged(failure: Failure) -> Finding:
    return PURGE_FAILED(f"The database is up to date, but the cache was not purged: {failure}.")
