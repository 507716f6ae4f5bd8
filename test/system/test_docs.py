"""The manual's links lead somewhere, and the tests that it names exist."""

import re

import pytest
from harness import REPOSITORY

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


@each_page
def test_the_tests_that_are_named_exist(page):
    """A bare `::test_name` is in the file that was last named."""
    sources = []
    for file, name in re.findall(r"(test_\w+\.py)?(?:::[A-Z]\w+)?::(test_\w+)", page.read_text()):
        if file:
            sources = [path.read_text() for path in REPOSITORY.glob(f"test/*/{file}")]
        assert any(f"def {name}(" in source for source in sources), f"{file}::{name}"


def test_the_readme_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert [
        page.name for page in REPOSITORY.glob("docs/*.md") if f"docs/{page.name}" not in readme
    ] == []
