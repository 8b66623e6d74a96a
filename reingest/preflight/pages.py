"""A preflight as a Prefect artifact."""

from reingest.curves.pages import curves_section
from reingest.markdown import findings_section, link, table
from reingest.preflight.report import PreflightReport
from reingest.text import markdown


def preflight_page(result: PreflightReport) -> str:
    facts = {"Labels": ", ".join(result.labels) or "none", "Pinned": result.source or "nothing"}
    if sweep := result.sweep:
        facts |= {
            "On a push of this head": str(sweep.on_push),
            f"On {sweep.label_change}": str(sweep.on_label),
            "Changelog check": str(sweep.changelog or "not run"),
            **(sweep.matrix.facts if sweep.matrix else {}),
        }
    rows = [[markdown(name), markdown(value)] for name, value in facts.items()]
    parts = [
        f"# {result.headline}",
        f"Post this comment on the PR: `{result.comment}`" if result.comment else "",
        findings_section(result.findings, result.accepted),
        table([link(f"PR {result.pr}", result.url), markdown(result.title)], rows),
        curves_section(result.curves),
    ]
    return "\n\n".join(filter(None, parts))
