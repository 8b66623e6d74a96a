import re
from pkgutil import resolve_name

import pytest

from tests.conftest import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?://|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors_of(page):
    """Returns the anchors that GitHub gives to the page's headings."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.+)$", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, PROJECT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_anchors_name_a_heading(page):
    links = re.findall(r"\]\((?!https?://)([^)#]*)#([^)]+)\)", page.read_text())
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links
        if anchor not in anchors_of(page.parent / (path or page.name))
    ]
    assert broken == []


def test_the_architecture_lists_every_package():
    page = (PROJECT / "docs/architecture.md").read_text()
    packages = [each.parent.name for each in PROJECT.glob("reingest/*/__init__.py")]
    assert packages
    assert [name for name in packages if f"`{name}/`" not in page] == []


def test_the_safety_rules_cite_functions_that_exist():
    page = (PROJECT / "docs/promises.md").read_text()
    cells = re.findall(r"^\| S\d+ \|.*\|(.*)\|$", page, re.MULTILINE)
    assert len(cells) >= 17
    for name in re.findall(r"`(.+?)`", " ".join(cells)):
        assert resolve_name(f"reingest.{name}")
