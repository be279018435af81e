import pytest

import workings
from tests.server.serving import QUESTION, HeldModel, events_of, metric, refusal, upload
from workings.testing import ScriptedModel


def test_an_answer_is_the_stored_run_in_the_shape_of_json_output(client):
    run = client.post("/v1/ask", json=QUESTION).json()
    assert run["answer"]["text"] == "42"
    assert run == workings.Store().get(run["id"]).to_json()


def test_programs_expressions_and_queries_run_with_no_model(client):
    def answer(program, **body):
        return client.post("/v1/exec", json={"program": program, **body}).json()["answer"]

    assert answer("result = 2 ** 70")["value"] == str(2**70)
    assert answer("10 / 3", language="expression")["exact"] == "10/3"
    data = [upload(client).json()["id"]]
    assert answer("select sum(amount) from sales", language="sql", data=data)["text"] == "230"


def test_a_failed_program_is_a_result(client):
    response = client.post("/v1/exec", json={"program": "x = 1\nx / 0"})
    assert "ZeroDivisionError" in refusal(response, 200)
    assert response.json()["error"]["line"] == 2


def test_a_value_that_utf8_cannot_carry_still_arrives(client):
    run = client.post("/v1/exec", json={"program": "result = 'a' + chr(0xD800)"}).json()
    assert run["answer"]["text"].startswith("a")
    assert client.get("/v1/runs").status_code == 200


@pytest.mark.parametrize(
    "how", [{"json": QUESTION | {"stream": True}}, {"headers": {"Accept": "text/event-stream"}}]
)
def test_events_arrive_while_the_model_is_still_writing(serve, how):
    model = HeldModel()
    client = serve(model)
    with client.stream("POST", "/v1/ask", **{"json": QUESTION} | how) as response:
        assert response.headers["content-type"] == "text/event-stream"
        events = events_of(response)
        assert [next(events)["type"] for _ in range(3)] == ["started", "prompted", "token"]
        model.released.set()
        rest = list(events)
    assert [event["type"] for event in rest] == ["replied", "executed", "proposed", "finished"]
    assert rest[-1]["run"]["answer"]["text"] == "42"


def test_a_stream_that_is_refused_has_a_status(client):
    body = QUESTION | {"stream": True, "data": ["gone"]}
    assert "no upload" in refusal(client.post("/v1/ask", json=body), 404)


@pytest.mark.parametrize(
    ("error", "status", "kind"),
    [(workings.ModelError("It is down."), 502, "model"), (KeyError("secret"), 500, "runtime")],
)
def test_a_broken_model_ends_in_a_failed_run(serve, error, status, kind):
    client = serve(ScriptedModel(error))
    with client.stream("POST", "/v1/ask", json=QUESTION | {"stream": True}) as response:
        finished = [event for event in events_of(response) if event["type"] == "finished"]
    assert [event["run"]["error"]["kind"] for event in finished] == [kind]
    assert "secret" not in refusal(client.post("/v1/ask", json=QUESTION), status)


def test_chosen_options_reach_the_solver(serve):
    model = ScriptedModel.writing("result = {'total': 6 * 7}")
    schema = {"type": "object", "properties": {"pattern": {"type": "string"}}}
    options = {"samples": 2, "early_stop": False, "temperature": 0.25, "returns": schema}
    run = serve(model, {"samples": 3}).post("/v1/ask", json=QUESTION | options).json()
    assert run["answer"]["value"] == {"total": 42}
    assert [request.temperature for request in model.requests] == [0.25, 0.25]
    assert "JSON Schema" in model.sent


def test_a_session_keeps_variables_and_its_data(serve):
    client = serve(ScriptedModel.writing("total = df.amount.sum()\ntotal", "total * 2"))
    file_id = upload(client).json()["id"]
    session = f"/v1/sessions/{client.post('/v1/sessions', json={'data': [file_id]}).json()['id']}"
    assert client.delete(f"/v1/files/{file_id}").status_code == 204
    turns = [client.post(f"{session}/ask", json={"question": q}).json() for q in ("Sum?", "Twice?")]
    assert [turn["answer"]["text"] for turn in turns] == ["230", "460"]
    assert client.get(session).json()["runs"] == [turn["id"] for turn in turns]
    assert client.delete(session).status_code == 204
    refusal(client.post(f"{session}/ask", json=QUESTION), 404)
    assert metric(client, 'workings_held{kind="uploads"}') == 0


def test_metrics_count_by_route_and_not_by_address(client):
    run = client.post("/v1/ask", json=QUESTION).json()
    client.get(f"/v1/runs/{run['id']}")
    client.get("/made-up")
    assert metric(client, 'workings_runs_total{status="answered"}') == 1
    tokens = metric(client, 'workings_tokens_total{direction="input"}')
    assert tokens == run["usage"]["input_tokens"] > 0
    labels = 'method="GET",route="/v1/runs/{run_id}",status="200"'
    assert metric(client, f"workings_requests_total{{{labels}}}") == 1
    assert "made-up" not in client.get("/metrics").text
