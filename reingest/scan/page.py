"""What a scan found, as one page of Markdown for the people on call."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from reingest.markdown import bullets, link, paragraphs, table
from reingest.scan.report import Dismissed, Incident, ProvenPurge, ScanReport, Undecided, WrongCurve
from reingest.settings import Settings
from reingest.text import markdown, shortened

LONGEST_REASON = 400
_STATES = {
    "lost": "Results missing",
    "no-source": "Results missing, and none are left to publish",
    "unverified": "Some rows missing",
    "recovering": "Being recovered",
    "claimed": "Someone else is recovering it",
    "superseded": "Newer results replace it",
}
_PROGRESS = {
    "started": "Started: open it to see if it needs your yes",
    "awaits approval": "Waits for your yes",
}


@dataclass(frozen=True)
class RecoveryStatus:
    """How the newest recovery of an incident stands."""

    progress: str  # as in `follow_up.reason_to_wait`, or "started"
    run_url: str = ""
    reason: str = ""  # why that run ended


def incidents_page(
    found: ScanReport, recoveries: Mapping[str, RecoveryStatus], settings: Settings, now: datetime
) -> str:
    """Returns the page. `recoveries` are by merge."""
    rows = [_row(incident, recoveries[incident.merge]) for incident in found.incidents]
    return paragraphs(
        "## Incidents",
        f"As of {_time(now)}. {markdown(found.headline)}.",
        table(("Merge", "Problem", "Recovery", "Results expire"), rows) if rows else "",
        _section("Wrong curves", _wrong_curves(found.wrong_curves, settings)),
        _section("The curves could not be judged", [markdown(found.curves_unknown)]),
        _section("Withdrawals", map(_withdrawal, found.withdrawals)),
        _section("Could not tell", map(_undecided, found.unknown)),
        _section("Still being ingested", map(_undecided, found.in_flight)),
        _section("Dismissed", map(_dismissal, found.dismissed)),
    )


def _row(incident: Incident, recovery: RecoveryStatus) -> tuple[str, ...]:
    state = _STATES.get(incident.state, incident.state)
    said = _PROGRESS.get(recovery.progress, recovery.progress[:1].upper() + recovery.progress[1:])
    reason = markdown(shortened(recovery.reason, LONGEST_REASON))
    return (
        _merge(incident),
        f"**{state}:** {markdown(incident.summary)} ({incident.cause})",
        (link(said, recovery.run_url) or markdown(said)) + (f". {reason}" if reason else ""),
        _time(incident.expires_at) if incident.expires_at else "",
    )


def _wrong_curves(curves: Iterable[WrongCurve], settings: Settings) -> list[str]:
    """Returns a paragraph for each run and problem, with its curves and its remedy."""
    alike: dict[tuple[str, str], list[str]] = {}
    for wrong in curves:
        links = [link(f"Run {wrong.run}", settings.run_url(wrong.run))]
        links += [link(f"PR {wrong.pr}", settings.pull_url(wrong.pr))] if wrong.pr else []
        heading = f"**{', '.join(links)}:** {markdown(wrong.summary)}."
        alike.setdefault((heading, wrong.remedy), []).append(wrong.curve)
    return [
        paragraphs(heading, bullets(names), f"Next: {markdown(remedy.replace('`', ''))}")
        for (heading, remedy), names in alike.items()
    ]


def _withdrawal(purge: ProvenPurge) -> str:
    return f"{link(f'PR {purge.purge_pr}', purge.url)}, {purge.outcome}: {markdown(purge.summary)}"


def _dismissal(said: Dismissed) -> str:
    return f"{link(said.name, said.url)}, by {markdown(said.by)}: {markdown(said.reason)}"


def _undecided(merge: Undecided) -> str:
    return f"{_merge(merge)}: {markdown(merge.reason)}"


def _merge(merge: Incident | Undecided) -> str:
    return f"{link(merge.name, merge.url)} {markdown(merge.title.removesuffix(f' (#{merge.pr})'))}"


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _section(title: str, parts: Iterable[str]) -> str:
    body = paragraphs(*parts)
    return f"### {title}\n\n{body}" if body else ""
