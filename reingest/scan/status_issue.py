"""The one issue that shows the status report. Its marker remembers the open incidents."""

from collections import defaultdict
from datetime import datetime

from pydantic import TypeAdapter, ValidationError

from reingest.deadlines import stamp
from reingest.github.issues import Issue
from reingest.github.markers import marked, marker_fields
from reingest.github.repository import Repository
from reingest.markdown import bullets, link, paragraphs, table
from reingest.scan.status import OpenIncident, Sighting, StatusReport
from reingest.text import code_block, count, markdown

KIND, LABEL, TITLE = "status", "reingest", "reingest: status of the dashboard's results"
MOST_LISTED = 25  # of each kind, so that all fit into one issue
MOST_SIGHTINGS = 100
ON_THE_PR = (
    "You can also answer on the PR: its plan gives the exact `/reingest approve`, and "
    "`/reingest dismiss REASON` ends an incident without a recovery."
)


def find_issues(github: Repository, *, thoroughly: bool = False) -> list[Issue]:
    """Lists our status issues, oldest first. `thoroughly` finds one that has lost its label."""

    def ours(**filters: str) -> list[Issue]:
        listed = github.issues.oldest_first(**filters)
        claiming = (issue for issue in listed if marker_fields(issue.body, KIND) is not None)
        return [issue for issue in claiming if github.can_write(issue.author)]

    return ours(labels=LABEL) or (ours(creator=github.user.login) if thoroughly else [])


def sightings_in(issues: list[Issue]) -> list[Sighting]:
    fields = marker_fields(issues[0].body, KIND) if issues else None
    try:
        return TypeAdapter(list[Sighting]).validate_python((fields or {}).get("seen", []))
    except ValidationError:
        return []


def keep_issue(github: Repository, body: str) -> Issue:
    """Opens the issue, or edits it if its text differs. One that was closed is then reopened."""
    stale: Issue | None = None

    def look() -> Issue | None:
        nonlocal stale
        stale = next(iter(find_issues(github, thoroughly=True)), None)
        return stale if stale and stale.body == body else None

    def write() -> Issue:
        if stale:
            return github.issues.edit(stale.number, body=body, state="open")
        return github.issues.create(TITLE, body, LABEL)

    ours = github.pace.write_once(look, write)
    # Two runs can both look before either writes. The oldest issue stays.
    oldest, *doubles = find_issues(github, thoroughly=True) or [ours]
    for double in (each for each in doubles if each.is_open):
        github.issues.edit(double.number, state="closed")
    return oldest


def issue_body(report: StatusReport, seen: list[Sighting]) -> str:
    shown = report.incidents[:MOST_LISTED]
    header = ["Merge", "State", "Cause", "Results expire", "Leaves the scan", "Waits for", "Next"]
    text = paragraphs(
        f"**{report.headline}.** {report.time_to_recover}.",
        _section("Incidents", table(header, map(_row, shown)) if shown else ""),
        _more(len(report.incidents)),
        ON_THE_PR if shown else "",
        _section("Results that are gone", *(_way(each) for each in shown if each.remedy)),
        _section("Wrong curves", *_wrong_curves(report)),
        *(
            _section(title, bullets(lines[:MOST_LISTED]), _more(len(lines)))
            for title, lines in report.lists.items()
        ),
        "reingest edits this issue only when something changes.",
    )
    kept = [each.model_dump(mode="json") for each in _still_seen(report, seen)]
    return marked(KIND, text, seen=kept)


def _still_seen(report: StatusReport, seen: list[Sighting]) -> list[Sighting]:
    unknown = {each.merge for each in report.unknown}
    sightings = [
        *report.left_the_scan,
        *(each for each in seen if each.merge in unknown),
        *(Sighting.model_validate(dict(each)) for each in report.incidents if each.leaves_at),
    ]
    return sorted(sightings, key=lambda each: (each.leaves_at, each.merge))[:MOST_SIGHTINGS]


def _section(title: str, *parts: str) -> str:
    return paragraphs(f"## {title}", *parts) if any(parts) else ""


def _more(total: int) -> str:
    return f"`reingest status` lists {total - MOST_LISTED} more." if total > MOST_LISTED else ""


def _row(incident: OpenIncident) -> list[str]:
    step = incident.next_step
    return [
        link(incident.name, incident.url),
        incident.state,
        markdown(f"{incident.cause}: {incident.summary}"),
        _when(incident.expires_at),
        _when(incident.leaves_at),
        markdown(incident.awaits),
        "See below" if incident.remedy else f"`{step}`" if step.startswith("reingest") else step,
    ]


def _when(moment: datetime | None) -> str:
    return stamp(moment) if moment else ""


def _way(incident: OpenIncident) -> str:
    sentences = incident.remedy.replace(". ", ".\n")  # a block does not wrap
    return paragraphs(link(incident.name, incident.url), code_block(sentences))


def _wrong_curves(report: StatusReport) -> list[str]:
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for wrong in report.wrong_curves:
        alike[f"{wrong.problem}: {wrong.summary}", wrong.remedy].append(wrong.curve)
    parts = [
        paragraphs(
            f"**{markdown(title)}** ({count(len(curves), 'curve')}). It waits for a maintainer.",
            bullets(curves[:5]),
            code_block(remedy),
        )
        for (title, remedy), curves in alike.items()
    ]
    return [*parts[:MOST_LISTED], _more(len(parts))]
