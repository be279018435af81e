"""An analyst's usual day, in each browser."""

import pytest
from playwright.sync_api import expect

from tests.page.using import JUNE, NORTH, SOUTH, ask, attach, box, control, row, shows
from tests.server.serving import SALES

pytestmark = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


def test_ask_watch_reload_edit_and_come_back_by_keyboard(site, visit):
    model = site.holds("```python\nboxes = 6\npens = boxes * 7\nresult = pens + 913\n```")
    page = visit(site.client)
    expect(box(page)).to_be_focused()
    page.keyboard.type("How many pens are in 6 boxes of 7?\n")
    expect(page.get_by_label("Run in progress")).to_contain_text("pens = boxes * 7")
    page.reload()
    expect(page.get_by_label("Run in progress")).to_contain_text("pens = boxes * 7")
    model.released.set()

    expect(page.locator(".figure")).to_contain_text("955")
    lines = page.locator(".program .listing > li")
    expect(lines.locator(".value")).to_have_text(["6", "42", "955"])
    expect(lines.nth(2).locator(".remark")).to_contain_text("913")
    expect(page.locator(".confidence")).to_contain_text("% confidence")
    expect(page.locator(".votes .cast")).to_have_text(["955", "955"])

    control(page, "Edit and rerun").press("Enter")
    page.keyboard.press("Control+a")
    page.keyboard.type("result = 6 * 7")
    page.keyboard.press("Control+Enter")
    shows(page, "42")
    expect(page.locator(".origin")).to_contain_text("which gave 955")
    expect(page.locator("#runs a")).to_have_count(2)
    page.evaluate("history.back()")
    expect(page.locator(".figure")).to_contain_text("955")
    assert model.cancelled == 0


def test_a_file_a_follow_up_and_both_on_next_months_file(site, visit, tmp_path):
    site.writes(NORTH, SOUTH)
    page = visit(site.client)
    (file := tmp_path / "sales.csv").write_bytes(SALES)
    expect(box(page)).to_be_focused()
    page.locator("#picker").set_input_files(file)
    ask(page, "What is the total amount for the North?")
    shows(page, "150")
    expect(page.locator(".program .row-step").first).to_contain_text("3 rows")
    ask(page, "And for the South?")
    shows(page, "80")
    expect(row(page, "Earlier")).to_contain_text("for the North?= 150")

    attach(page, "june.csv", JUNE)
    control(page, "Rerun on june.csv").click()
    shows(page, "5")
    expect(row(page, "Earlier")).to_contain_text("for the North?= 11")
    expect(row(page, "Files")).to_contain_text("june.csv · in place of sales.csv")


def test_a_chart_is_shown_and_a_doubtful_answer_approved(site, visit):
    site.writes("df.amount.plot()\nresult = df.amount.sum()")
    page = visit(site.client, site.ask(SALES, question="Plot and total it.", min_confidence=1))
    expect(page.locator("figure img")).not_to_have_js_property("naturalWidth", 0)
    control(page, "Approve 230").click()
    shows(page, "230")
    expect(page.locator("#runs a")).to_contain_text("approved")


def test_a_recipe_is_run_on_a_new_file(site, visit):
    site.writes(NORTH)
    recipe = site.client.post("/v1/recipes", json={"runs": [site.ask(SALES)]}).json()["recipe"]
    page = visit(site.client)
    attach(page, "june.csv", JUNE)
    attach(page, "month.toml", recipe.encode())
    control(page, "Run the recipe").click()
    expect(row(page, "Figures").locator("td")).to_have_text(["11", "150", "-139"])
