"""The manual's links lead somewhere, and its generated page is current."""

import re
import subprocess
import sys

import pytest

from tests.manual.pages import PAGES, ROOT


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings
            ]


def test_the_generated_pages_and_keywords_are_current():
    subprocess.run([sys.executable, ROOT / "scripts/generate", "--check"], check=True)
