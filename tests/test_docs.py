"""The manual names only files, pages and headings that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "nightfill"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links(page):
    """Return the file and the anchor of each link into the repository."""
    targets = [each.partition("#") for each in re.findall(r"\]\((?!https?:)(.+?)\)", prose(page))]
    return [((page.parent / path).resolve() if path else page, name) for path, _, name in targets]


def anchors(page):
    """Return the anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@each_page
def test_every_source_path_exists(page):
    packages = "|".join(path.parent.name for path in PACKAGE.glob("*/__init__.py"))
    pattern = rf"(?<![\w/>])(?:[\w/]+\.py\b|(?:{packages})/[\w/]*(?=`))"
    paths = re.findall(pattern, page.read_text(encoding="utf-8"))
    assert [path for path in paths if not (ROOT / path).exists() | (PACKAGE / path).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {readme} - {path for path, _ in links(readme)} == set()
