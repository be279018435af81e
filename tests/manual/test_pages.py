"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.models.servers import VendorServer
from tests.models.turns import Says

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# What the stand-in model writes, by a phrase of the question.
PROGRAMS = {
    "course costs": "6000 * (1 - 0.15) * 1.18 - 200",
    "15% of 240": "240 * 0.15",
    "power of 64": "2 ** 64",
    "50 sweets": "{'each': 50 // 8, 'left_over': 50 % 8}",
    "4 parcels": "4 * postage(800) * 0.9",
    "twice that": "2 * len(df)",
    "orders": "len(df)",
}


class Examples(VendorServer):
    def next_turn(self, request):
        question = request.json["messages"][-1]["content"]
        program = next((code for cue, code in PROGRAMS.items() if cue in question), "6 * 7")
        return Says(f"```python\nresult = {program}\n```")


def examples_of(page):
    return "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8")))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples_of(page)], ids=lambda page: page.name
)
def test_a_pages_python_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "page.py").write_text(examples_of(page), "utf-8")
    with Examples("openai-compatible", []) as model:
        monkeypatch.setenv("WORKINGS_MODEL", model.spec)
        monkeypatch.setenv("WORKINGS_BASE_URL", model.base_url)
        monkeypatch.setenv("WORKINGS_STRATEGY", "program")
        ran = subprocess.run(
            [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True
        )
    assert ran.returncode == 0, ran.stderr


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


def test_the_page_of_commands_is_current():
    generated = subprocess.check_output(
        [sys.executable, ROOT / "scripts/generate-command-docs"], text=True
    )
    assert (ROOT / "docs/commands.md").read_text("utf-8") == generated
