"""The page in Chromium. Every test also fails on a script error or a request to another site."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.serving import QUESTION, SALES, HeldModel, eventually, metric
from workings.testing import ScriptedModel

MARKUP = "<img src=x onerror=document.title='ran'>"
DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"/>'

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    contexts, faults = [], []

    def visit(client, fragment="", **device):
        url = str(client.base_url)
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        # A refused request is logged too, and some tests ask for one.
        page.on("console", lambda line: "status of 4" in line.text or faults.append(line.text))
        page.on("request", lambda r: r.url.startswith((url, "blob:")) or faults.append(r.url))
        page.goto(f"{url}#{fragment}")
        return page

    yield visit
    seen = list(faults)
    for context in contexts:
        context.close()
    assert seen == []


def ask(page, question):
    expect(page.locator("#model")).not_to_be_empty()
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")


def attach(page, name="sales.csv", content=SALES):
    expect(page.locator("#model")).not_to_be_empty()
    files = page.evaluate_handle(
        """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [name, content.decode()],
    )
    page.dispatch_event("body", "drop", {"dataTransfer": files})


def test_ask_watch_read_edit_and_come_back_by_keyboard(serve, visit):
    model = HeldModel("```python\nboxes = 6\npens = boxes * 7\nresult = pens + 913\n```")
    page = visit(serve(model))
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    page.keyboard.type("How many pens are in 6 boxes of 7?\n")
    expect(page.get_by_label("Run in progress")).to_contain_text("pens = boxes * 7")
    model.released.set()

    expect(page.locator(".figure")).to_contain_text("955")
    lines = page.locator(".program .listing > li")
    expect(lines.locator(".value")).to_have_text(["6", "42", "955"])
    expect(lines.nth(2).locator(".remark")).to_contain_text("913")
    expect(page.locator(".confidence")).to_contain_text("% confidence")
    expect(page.locator(".votes .cast")).to_have_text(["955"])

    page.get_by_role("button", name="Edit and rerun").press("Enter")
    page.keyboard.press("Control+a")
    page.keyboard.type("result = 6 * 7")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".figure")).to_have_text("42")
    expect(page.get_by_text("it was 955")).to_be_visible()
    expect(page.locator("#runs a")).to_have_count(2)
    page.go_back()
    expect(page.locator(".figure")).to_contain_text("955")


def test_stop_cancels_the_work_and_gives_the_question_back(serve, visit):
    model = HeldModel()
    page = visit(serve(model))
    ask(page, "Slow?")
    expect(page.get_by_label("Run in progress")).to_contain_text("6 * 7")
    page.get_by_role("button", name="Stop").click()
    eventually(lambda: model.cancelled)
    expect(page.get_by_label("Question", exact=True)).to_have_value("Slow?")


def test_a_key_a_dropped_file_a_table_and_a_chart(serve, visit):
    program = "totals = df.groupby('region', as_index=False).amount.sum()\ntotals.plot()\ntotals"
    client = serve(ScriptedModel.writing(program), {"timeout": 60}, api_key="open-sesame")
    page = visit(client)
    page.get_by_label("Key", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("not accepted")).to_be_visible()
    page.get_by_label("Key", exact=True).fill("open-sesame")
    page.keyboard.press("Enter")

    attach(page)
    expect(page.locator("#files")).to_contain_text("3 rows, 2 columns")
    page.get_by_role("button", name="Options").click()
    page.get_by_label("Flags for reading").fill("--footer-rows 1")
    page.keyboard.press("Tab")
    expect(page.locator("#files")).to_contain_text("2 rows, 2 columns")
    ask(page, "Plot the amount by region.")
    expect(page.locator(".verdict td")).to_have_text(["North", "120", "South", "80"])
    expect(page.locator("figure img")).not_to_have_js_property("naturalWidth", 0)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as CSV").click()
    assert "North,120" in download.value.path().read_text()
    page.get_by_role("button", name="Remove sales.csv").click()
    eventually(lambda: metric(client, 'workings_held{kind="uploads"}') == 0)


def test_the_review_queue_is_cleared_one_run_after_another(client, visit):
    first, second = (
        client.post("/v1/ask", json=QUESTION | {"min_confidence": 1}).json()["id"] for _ in "12"
    )
    page = visit(client)
    page.get_by_role("button", name="To review 2").click()
    page.locator("#runs a").first.click()
    page.get_by_role("button", name="Approve 42").click()
    expect(page.locator(".record")).to_contain_text(first)
    page.get_by_label("The right answer").fill("41")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    reviews = [client.get(f"/v1/runs/{run_id}").json()["review"] for run_id in (first, second)]
    assert [review["answer"] for review in reviews] == ["41", "42"]


def test_text_stays_text_and_a_drawing_stays_an_image(serve, visit):
    program = f"print({MARKUP!r} * 2)\nresult = {MARKUP!r}"
    client = serve(ScriptedModel.writing(program))
    page = visit(client)
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    attach(page, f"{MARKUP}.csv", f"{MARKUP},b\n1,2\n".encode())
    expect(page.locator(".columns")).to_contain_text(MARKUP)
    ask(page, MARKUP)
    for part in (".sheet h2", ".figure", ".printed", ".program .value", "#runs .asked"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("main img, nav img")).to_have_count(0)

    drawn = client.post("/v1/exec", json={"program": f"open('a.svg', 'w').write({DRAWING!r})"})
    page.goto(f"{client.base_url}#{drawn.json()['id']}")
    expect(page.locator("figure img")).to_have_js_property("naturalWidth", 9)
    assert page.locator("figure img").get_attribute("src").startswith("data:")
    assert dialogs == []
    # Should a later change write markup from a string, the browser itself refuses.
    policy = client.get("/").headers["content-security-policy"]
    assert "require-trusted-types-for 'script'" in policy
    assert "unsafe" not in policy


def test_a_phone_in_the_dark_fits_and_reaches_the_history(client, visit):
    program = f"a_long_name = {' + '.join(['1234567'] * 20)}\nresult = 'x' * 300"
    client.post("/v1/exec", json={"program": program})
    phone = {"viewport": {"width": 340, "height": 640}, "has_touch": True, "color_scheme": "dark"}
    page = visit(client, **phone)
    expect(page.locator("#model")).not_to_be_empty()
    page.locator("#menu").tap()
    page.locator("#runs a").tap()
    expect(page.locator(".figure")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 27)")
    page.get_by_role("button", name="Light").tap()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 240, 230)")


def test_a_column_type_goes_only_to_the_file_with_that_column(serve, visit):
    page = visit(serve(ScriptedModel.writing("result = tables['codes'].code[0] * 2")))
    attach(page)
    attach(page, "codes.csv", b"code\n7\n")
    page.get_by_role("button", name="Options").click()
    page.get_by_label("Flags for reading").fill("--column-type code=text")
    page.keyboard.press("Tab")
    ask(page, "What is the first code, written twice?")
    expect(page.locator(".figure")).to_have_text("77")


def test_a_judges_scores_stand_beside_their_lines(serve, visit):
    model = ScriptedModel("```python\nboxes = 6\nresult = boxes * 7\n```", "1 ok\n2 unsure")
    client = serve(model)
    run = client.post("/v1/ask", json=QUESTION | {"judge": True}).json()
    assert [(one["line"], one["score"]) for one in run["scores"]] == [(1, 1), (2, 0.5)]
    page = visit(client, run["id"])
    expect(page.locator(".program .listing .score")).to_have_text(["judge 100%", "judge 50%"])
