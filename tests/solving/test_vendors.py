"""Whole questions through each vendor's real SDK."""

import json

import pytest

import workings
from tests.models.servers import KEY, MODELS, VendorServer
from tests.models.turns import Fails, Says
from workings.core.model import HostedRun

QUESTION = "What is 387 times 46?"


@pytest.mark.parametrize("provider", MODELS)
@pytest.mark.own_sandbox
def test_no_key_reaches_the_store_an_error_a_log_or_the_sandbox(
    solver, provider, home, monkeypatch, caplog
):
    caplog.set_level("INFO")
    turns = ["import os\nresult = repr(dict(os.environ))", Fails(401, f"Bad key {KEY}")]
    with VendorServer(provider, turns) as server:
        server.set_environment(monkeypatch)
        options = {"model": server.spec, "base_url": server.base_url, "allow_import": ["os"]}
        run = solver.ask(QUESTION, cache=True, **options)
        with pytest.raises(workings.ModelError) as caught:
            solver.ask(QUESTION, **options)
    assert run.answer.text.startswith("{")
    stored = b"".join(path.read_bytes() for path in home.iterdir()).decode(errors="replace")
    assert QUESTION in stored
    assert KEY not in stored + json.dumps(run.to_json()) + str(caught.value) + caplog.text


def test_a_key_in_the_address_is_not_stored(solver):
    with VendorServer("openai-compatible", ["387 * 46"]) as server:
        address = server.base_url.replace("//", "//me:hunter2@")
        run = solver.ask(QUESTION, model=server.spec, base_url=address)
    assert solver.store.events(run.id)[0].settings["base_url"] == server.origin


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google", "bedrock"])
def test_a_hosted_run_lands_in_the_record_and_is_checked(solver, provider, monkeypatch):
    ran = HostedRun(program="print(387 * 46)", output="17702\n")
    with VendorServer(provider, [Says("The answer is 17702.", runs=(ran,))]) as server:
        server.set_environment(monkeypatch)
        run = solver.ask(QUESTION, model=server.spec, base_url=server.base_url, strategy="hosted")
    assert (run.program, run.answer.value) == (ran.program, 17802)
    assert [finding.code for finding in run.findings] == ["hosted-mismatch"]


def test_max_cost_stops_further_calls(solver, monkeypatch):
    with VendorServer("anthropic", ["1 / 0"]) as server:
        server.set_environment(monkeypatch)
        run = solver.ask(QUESTION, model=server.spec, base_url=server.base_url, max_cost=0.0001)
    assert (run.error.kind, len(server.requests)) == ("budget", 1)
    assert run.usage.cost > 0.0001


def test_an_outage_uses_no_repair_round_and_a_refused_parameter_is_in_the_trail(solver):
    turns = [Fails(503, headers={"Retry-After": "0"}), "387 * 46"]
    with VendorServer("openai-compatible", turns, refuse=["temperature"]) as server:
        run = solver.ask(QUESTION, model=server.spec, base_url=server.base_url, repairs=0)
    assert run.answer.value == 17802
    events = {event.type: event for event in solver.store.events(run.id)}
    assert "temperature" in events["notice"].message
    assert "temperature" not in events["replied"].reply.parameters
    assert "retrying" in events
