"""How long our recoveries took, from the merge that lost its ingest to the audit with the proof."""

import json
from datetime import datetime, timedelta
from itertools import takewhile

from reingest.findings import Outcome
from reingest.github.markers import read_markers
from reingest.github.models import PullRequest
from reingest.merges.recovery_prs import original_of_branch
from reingest.services import Services


def recovery_times(services: Services, days: int) -> list[timedelta]:
    """Returns one span for each PR that was recovered in the last days."""
    settings, now = services.settings, services.pace.now()
    since = now - timedelta(days=days)
    closed = services.github.pulls.newest_first("closed", sort="updated")
    if (newest := next(closed, None)) is None:
        return []
    # An audit changes its PR, so nothing is new while the same PR heads this list.
    key = f"recovery times {settings.api_url} {settings.repo} {days}"
    signal = f"{newest.number} {newest.updated_at} {now.date()}"
    known = json.loads(services.cache.get(key) or b"{}")
    if known.get("signal") != signal:
        recent = [newest, *takewhile(lambda pull: pull.updated_at >= since, closed)]
        known = {"signal": signal, "seconds": _seconds(services, recent, since)}
        services.cache.put(key, json.dumps(known).encode())
    return [timedelta(seconds=each) for each in known["seconds"]]


def _seconds(services: Services, pulls: list[PullRequest], since: datetime) -> list[float]:
    spans: dict[int, float] = {}
    for pull in pulls:
        if (proven_at := _proven_at(services, pull)) and proven_at >= since:
            number = original_of_branch(pull.head_branch)
            original = services.github.pulls.find(number) if number else pull
            if original and original.merged_at:
                spans.setdefault(original.number, (proven_at - original.merged_at).total_seconds())
    return list(spans.values())


def _proven_at(services: Services, pull: PullRequest) -> datetime | None:
    """Returns when the PR's audit came to say "recovered". That it has no audit is remembered."""
    if pull.merged_at is None or pull.updated_at <= pull.merged_at:
        return None
    key = f"no audit {services.settings.api_url} {pull.html_url} {pull.updated_at}"
    if services.cache.get(key) is not None:
        return None
    audits = read_markers(services.github, pull.number, "audit")
    if not audits:
        services.cache.put(key, b"")
    proofs = (each for each in audits if each.fields.get("outcome") == Outcome.RECOVERED)
    return next((proof.comment.updated_at for proof in proofs), None)
