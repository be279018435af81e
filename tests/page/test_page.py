"""The page as a whole: its key, its safety and a phone."""

from playwright.sync_api import expect

from tests.page.using import PHONE, ask, attach, control, ready, saved, shows
from workings.testing import ScriptedModel

MARKUP = "<img src=x onerror=document.title='ran'>"
DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"/>'


def test_a_pasted_key_unlocks_questions_and_downloads(serve, visit):
    page = visit(serve(api_key="open-sesame"))
    page.get_by_label("Key", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("not accepted")).to_be_visible()
    page.get_by_label("Key", exact=True).fill(" open-sesame ")
    page.keyboard.press("Enter")
    ask(page, "What is 6 times 7?")
    shows(page, "42")
    assert b"6 * 7" in saved(page, "Save for an auditor")


def test_text_stays_text_and_a_drawing_stays_an_image(site, visit):
    site.writes(f"print({MARKUP!r} * 2)\nresult = {MARKUP!r}")
    page = visit(client := site.client)
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
    attach(page, f"{MARKUP}.csv", f"{MARKUP},b\n1,2\n".encode())
    expect(page.locator(".columns")).to_contain_text(MARKUP)
    ask(page, MARKUP)
    in_sheet = (".sheet h2", ".figure", ".printed", ".program .value", ".input")
    for part in (*in_sheet, "#followed", "#runs .asked", "#runs .about"):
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


def test_a_phone_in_the_dark_fits_and_reaches_the_history(site, visit):
    program = f"a_long_name = {' + '.join(['1234567'] * 20)}\nresult = 'x' * 300"
    site.client.post("/v1/exec", json={"program": program})
    page = visit(site.client, **PHONE, color_scheme="dark")
    ready(page)
    page.locator("#menu").tap()
    page.locator("#runs a").tap()
    expect(page.locator(".figure")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.go_back()
    expect(page.locator("#runs a")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 27)")
    control(page, "Light").tap()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 240, 230)")


def test_a_judges_scores_stand_beside_their_lines(site, visit):
    site.model = ScriptedModel("```python\nboxes = 6\nresult = boxes * 7\n```", "1 ok\n2 unsure")
    page = visit(site.client, site.ask(judge=True, samples=1))
    expect(page.locator(".program .listing .score")).to_have_text(["judge 100%", "judge 50%"])
