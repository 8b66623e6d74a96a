"""How long a sweep's results last, and what is left to do once they are gone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from reingest.findings import Finding
from reingest.findings.sources import ARTIFACTS_EXPIRED, NO_SOURCE
from reingest.text import count
from reingest.upstream.labels import USUAL_LABEL

REMINDERS = (timedelta(hours=6), timedelta(days=1), timedelta(days=3), timedelta(days=7))


def stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def duration(span: timedelta) -> str:
    """Returns the span in the largest unit of which it has two, rounded down."""
    minutes = int(span.total_seconds() // 60)
    if minutes < 120:
        return count(minutes, "minute")
    return count(minutes // 60, "hour") if minutes < 48 * 60 else count(minutes // 1440, "day")


def time_left(expires_at: datetime | None, now: datetime) -> list[str]:
    """Returns the line that tells the deadline in a question or a notice, if there is one."""
    if expires_at is None:
        return []
    if expires_at <= now:
        return [f"The results expired on {stamp(expires_at)}."]
    return [f"Time left: {duration(expires_at - now)}. The results expire on {stamp(expires_at)}."]


def reminder_due(expires_at: datetime | None, now: datetime) -> timedelta | None:
    """Returns the last of the `REMINDERS` that the time left has fallen below."""
    if expires_at is None or expires_at <= now:
        return None
    return next((span for span in REMINDERS if expires_at - now < span), None)


def way_to_sweep_anew(keys: Sequence[str], target: int | str) -> str:
    return (
        f"Sweep anew: open a PR that adds a changelog entry for the config-keys {', '.join(keys)}, "
        f"and label it {USUAL_LABEL}. When its sweep has passed, merge it with upstream's "
        "merge_with_reuse, which pins that run. "
        f"Or give it up: `reingest dismiss {target} --reason TEXT`"
    )


def with_way_to_sweep_anew(
    findings: Iterable[Finding], keys: Sequence[str], target: int | str
) -> list[Finding]:
    """Adds the exact way to each finding that says that the results are gone."""
    way, gone = way_to_sweep_anew(keys, target), (ARTIFACTS_EXPIRED.id, NO_SOURCE.id)
    return [
        replace(each, remedy=f"{each.remedy} {way}") if keys and each.id in gone else each
        for each in findings
    ]
