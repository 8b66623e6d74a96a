"""Pieces of Markdown for comments and Prefect artifacts."""

from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from urllib.parse import quote

from reingest.findings import Finding, blocking
from reingest.text import code_block, markdown, shortened

# A comment holds 65,536 characters: one list, and a few lines around it.
ROOM_FOR_A_LIST = 45_000
MOST_BULLETS = 100
MOST_EVIDENCE_CHARACTERS = 3000


def link(label: str, url: str) -> str:
    """Returns a link, or nothing without a URL. The URL must be ours or GitHub's."""
    return f"[{markdown(label)}]({quote(url, safe=':/?#&=%+')})" if url else ""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Returns a table of cells that are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def bullets(items: Iterable[str]) -> str:
    """Returns a list of items that are plain text."""
    every = list(items)
    return "\n".join(_fitted([f"- {markdown(item)}" for item in every[:MOST_BULLETS]], len(every)))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def in_chinese(text: str) -> str:
    return f"<details>\n<summary>中文</summary>\n\n{text}\n\n</details>"


def findings_section(findings: Iterable[Finding], accepted: Collection[str] = ()) -> str:
    """Lists the findings. For lack of room it drops evidence first, and then warnings."""
    ordered = sorted(findings, key=lambda f: (not blocking([f], accepted), f.level))
    share = min(MOST_EVIDENCE_CHARACTERS, ROOM_FOR_A_LIST // (2 * len(ordered) or 1))
    return "\n\n".join(_fitted([_finding(f, accepted, share) for f in ordered], len(ordered)))


def _finding(finding: Finding, accepted: Collection[str], room: int) -> str:
    waived = finding.waivable and finding.id in accepted
    text = markdown(finding.message) + ("" if waived else f" {markdown(finding.remedy)}")
    heading = f"**{'accepted' if waived else finding.level}** `{finding.id}`: {text}".rstrip()
    evidence = shortened("\n".join(finding.evidence), room)
    return f"{heading}\n\n{code_block(evidence)}" if evidence else heading


def _fitted(blocks: list[str], total: int) -> list[str]:
    shown = sum(end <= ROOM_FOR_A_LIST for end in accumulate(len(block) + 2 for block in blocks))
    return blocks[:shown] + [f"- and {total - shown:,} more"] * (shown < total)
