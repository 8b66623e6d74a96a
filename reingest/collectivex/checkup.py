"""The check of the CollectiveX database for `reingest doctor`. It creates nothing."""

from reingest.collectivex.access import Access
from reingest.collectivex.store import Store
from reingest.findings import Finding
from reingest.findings.collectivex import CACHE_NOT_PURGED


def check_database(access: Access) -> str | Finding:
    if access.url is None:
        return "no database is set, so its schedule does nothing"
    with Store.open(access.url, read_only=True):  # which checks the schema
        if access.collectivex_purge_secret or access.is_embedded:
            return "the database answers, and is empty or has the right tables"
        return CACHE_NOT_PURGED()
