import re

from reingest.findings.catalog import kinds_by_id, subjects
from reingest.findings.reference import reference_page
from tests.conftest import PROJECT

RULES = "\n".join(
    path.read_text()
    for package in ("flows", "tasks", "reingest")
    for path in (PROJECT / package).rglob("*.py")
    if path.parent.name not in ("findings", "sandbox")
)


def test_the_reference_page_is_current():
    command = "python -m reingest.findings.reference > docs/findings.md"
    assert (PROJECT / "docs/findings.md").read_text() == reference_page(), f"run `{command}`"


def test_each_id_is_declared_once():
    assert sum(map(len, subjects().values())) == len(kinds_by_id()) > 150


def test_no_finding_is_made_without_its_declaration():
    assert (
        re.findall(r"(?<![.\w])(?:Finding|FindingKind|warn|stop|waivable_stop)\(\s*\"", RULES) == []
    )


def test_each_declaration_is_used():
    names = set(re.findall(r"\b[A-Z_]+\b", RULES))
    assert [id for id in kinds_by_id() if id.upper().replace("-", "_") not in names] == []


def test_accepting_an_unknown_id_is_refused_with_the_nearest(reingest):
    done = reingest("plan", "2381", "--accept", "drift-change")
    assert done.returncode == 2
    assert "no finding drift-change to accept; the nearest is drift-changed" in done.stderr
