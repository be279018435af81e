"""The embedded model, through the page."""

import pytest
from playwright.sync_api import expect

from tests.local_model.conftest import cache, hub  # noqa: F401
from tests.page.using import ask, attach, control, reading_option, row, shows
from tests.server.serving import running

ORDERS = b"order,customer,amount\n1,Ada,120\n2,Bo,80\n3,Ada,30\n4,Cy,45\n"
EUROPEAN = (
    "Datum;Stadt;Betrag\n14.03.2025;Köln;1.200,50\n02.04.2025;Bonn;80,25\n03.04.2025;Köln;19,25\n"
)
HALF_AN_HOUR = 30 * 60 * 1000


def test_the_first_download_shows_its_progress_after_a_reload_too(serve, visit, hub, tmp_path):  # noqa: F811
    with (file := tmp_path / "model.gguf").open("wb") as content:
        content.truncate(48_000_000)
    hub.repositories["some/model"], hub.stall = {file.name: file}, True
    page = visit(serve("local:some/model"))
    ask(page, "What is 6 times 7?")
    expect(page.locator(".status")).to_contain_text("of 48 MB")
    page.reload()
    expect(page.locator(".status")).to_contain_text("Downloading some/model")
    expect(page.get_by_role("progressbar")).not_to_have_js_property("value", 0)
    control(page, "Stop").click()
    expect(page.locator(".outcome")).to_have_text("Stopped")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {"store": tmp_path_factory.mktemp("home"), "timeout": 60}
    with running("local:HuggingFaceTB/SmolLM3-3B", settings) as client:
        yield client


@pytest.fixture
def answer(client, visit, monkeypatch):
    # The browser needs a core too, and the model's threads would wait for each other.
    monkeypatch.setenv("WORKINGS_THREADS", "1")

    def answer(question, files, encoding=None):
        page = visit(client)
        for name, content in files.items():
            entry = attach(page, name, content)
            if encoding:
                reading_option(entry, "Encoding").fill(encoding)
        ask(page, question)
        page.locator(".verdict").wait_for(timeout=HALF_AN_HOUR)
        return page

    return answer


@pytest.mark.large_model
def test_a_european_file(answer):
    # One accented letter is too little to tell its encoding from.
    files = {"umsatz.csv": EUROPEAN.encode("cp1252")}
    page = answer("What is the total Betrag for Köln?", files, encoding="cp1252")
    shows(page, "1,219.75")
    expect(row(page, "Workings")).to_contain_text("Köln")
    expect(row(page, "Notes")).to_contain_text("decimal comma")


@pytest.mark.large_model
def test_a_join(answer):
    # Too many customers for the prompt to show, so that the model cannot look them up itself.
    orders = "".join(f"{n},C{n % 30},{n}\n" for n in range(60))
    customers = "".join(f"C{n},{'Chad' if n % 3 else 'Peru'}\n" for n in range(30))
    files = {
        "orders.csv": f"order,customer,amount\n{orders}".encode(),
        "customers.csv": f"customer,country\n{customers}".encode(),
    }
    # Unless it is told to join them, this model reads only the first table.
    question = "Join the orders and customers tables. What is the total amount for country Peru?"
    page = answer(question, files)
    shows(page, str(sum(range(0, 60, 3))))
    expect(row(page, "Files").locator("b")).to_have_text(list(files))
    expect(row(page, "Workings")).to_contain_text("the join ")


@pytest.mark.large_model
def test_a_chart(answer):
    page = answer("Draw a bar chart of the total amount by customer.", {"orders.csv": ORDERS})
    expect(page.locator("figure img")).not_to_have_js_property("naturalWidth", 0)
    expect(row(page, "Workings")).to_contain_text("in 3 groups")
