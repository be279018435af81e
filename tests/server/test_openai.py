"""OpenAI's protocol, through its own client and through a framework that is built on it."""

from decimal import Decimal

import openai
import pytest
from pydantic import BaseModel, Field

import workings
from tests.server.serving import QUESTION, refusal, upload
from workings.testing import ScriptedModel

ASKED = [{"role": "user", "content": QUESTION["question"]}]
SPLIT = "result = {'first': {'amount': 6 * 7}, 'others': [{'amount': 19.99}]}"


class Share(BaseModel):
    amount: Decimal


class Split(BaseModel):
    first: Share = Field(description="The largest.")
    others: list[Share]


EXPECTED = Split(first=Share(amount=42), others=[Share(amount="19.99")])


def options(server, key="key"):
    return {"base_url": str(server.base_url.join("/v1")), "api_key": key}


@pytest.fixture
def connect(serve):
    def connect(model=None, settings=None, key="key"):
        server = serve(model, settings, api_key="key")
        return openai.OpenAI(**options(server, key)), server

    return connect


def test_a_conversation_is_answered_in_a_form_for_people(connect):
    model = ScriptedModel.writing("# Assumption: No tax.\ncost = 1200.5 * 2\nresult = cost")
    client, server = connect(model)
    assert [one.id for one in client.models.list()] == [client.models.retrieve("workings").id]
    cost = "What is the total cost of 2 desks at $1,200.50 each?"
    messages = [
        {"role": "system", "content": "You sell desks."},
        {"role": "user", "content": "What is one desk?"},
        {"role": "assistant", "content": "$1,200.50"},
        {"role": "user", "content": [{"type": "text", "text": cost}]},
    ]
    asking = {"model": "any", "messages": messages, "top_p": 0.5, "metadata": {"desk": "7"}}
    reply = client.chat.completions.create(**asking)
    said, run = reply.choices[0].message.content, reply.workings
    assert said == "$2,401\n\nAssumed: No tax."
    assert (run["question"], run["metadata"]) == (cost, {"desk": "7"})
    assert "You sell desks." in model.sent and "user: What is one desk?" in model.sent
    assert (reply.model, reply.usage.prompt_tokens) == ("workings", run["usage"]["input_tokens"])

    data = {"workings": {"data": [upload(server).json()["id"]]}}
    streaming = {"stream": True, "stream_options": {"include_usage": True}, "extra_body": data}
    *chunks, last, usage = client.chat.completions.create(**asking, **streaming)
    unread = "Check this: The program never reads the data: `df` holds all 3 rows."
    streamed = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert streamed == f"$2,401\n\n{unread}\n\nAssumed: No tax."
    assert (last.choices[0].finish_reason, last.workings["status"]) == ("stop", "answered")
    assert usage.usage.total_tokens > 0 and "North" in model.sent


def test_a_nested_model_comes_back_parsed_or_is_refused_with_the_reason(connect):
    client, server = connect(ScriptedModel.writing(SPLIT))
    asking = {"model": "workings", "messages": ASKED, "response_format": Split}
    assert client.chat.completions.parse(**asking).choices[0].message.parsed == EXPECTED
    with client.chat.completions.stream(**asking) as stream:
        assert stream.get_final_completion().choices[0].message.parsed == EXPECTED
    run = server.post("/v1/ask", json=QUESTION | {"returns": Split.model_json_schema()}).json()
    assert Split(**run["answer"]["value"]) == EXPECTED

    held = {"extra_body": {"workings": {"review_above": 10}}}
    message = client.chat.completions.parse(**asking, **held).choices[0].message
    assert message.parsed is None and "--review-above" in message.refusal
    plain = client.chat.completions.create(model="workings", messages=ASKED, **held)
    assert plain.choices[0].message.content == message.refusal


def test_errors_are_the_clients_own_and_a_run_is_not_retried(connect):
    model = ScriptedModel(workings.ModelError("It is down."))
    client, _server = connect(model)
    create = client.chat.completions.create
    with pytest.raises(openai.AuthenticationError) as raised:
        client.with_options(api_key="wrong").models.list()
    assert raised.value.code == "invalid_api_key"
    picture = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]
    for wrong in ({"messages": picture}, {"messages": [{"role": "system"}]}, {"n": 2}):
        with pytest.raises(openai.BadRequestError):
            create(**{"model": "workings", "messages": ASKED} | wrong)
    with pytest.raises(openai.BadRequestError, match=r"cannot set 'workings\.model'"):
        create(model="workings", messages=ASKED, extra_body={"workings": {"model": "other"}})
    with pytest.raises(openai.InternalServerError, match="It is down"):
        create(model="workings", messages=ASKED)
    assert len(model.requests) == 1
    with pytest.raises(openai.APIError, match="It is down"):
        list(create(model="workings", messages=ASKED, stream=True))


def test_references_that_lead_outside_round_or_too_far_are_refused(client):
    doubling = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(14)}
    for schema, said in [
        ({"$ref": "other.json#/x"}, "itself"),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}}, "leads back"),
        ({"$ref": "#/$defs/d0", "$defs": doubling | {"d14": {}}}, "2,000"),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"pattern": "a+"}}}, "without pattern"),
    ]:
        assert said in refusal(client.post("/v1/ask", json=QUESTION | {"returns": schema}), 422)


@pytest.mark.parametrize("kind", ["OpenAIChatModel", "OpenAIResponsesModel"])
async def test_pydantic_ai_needs_only_the_address_and_key(serve, kind):
    from pydantic_ai import Agent
    from pydantic_ai.models import openai as models
    from pydantic_ai.providers.openai import OpenAIProvider

    server = serve(ScriptedModel.writing("result = 6 * 7", SPLIT), api_key="key")
    async with openai.AsyncOpenAI(**options(server)) as client:
        agent = Agent(
            getattr(models, kind)("workings", provider=OpenAIProvider(openai_client=client))
        )
        first = await agent.run(QUESTION["question"])
        assert first.output == "42"
        typed = {"output_type": Split, "message_history": first.all_messages()}
        assert (await agent.run("Split 6 times 7 from 19.99.", **typed)).output == EXPECTED
        async with agent.run_stream("Split 6 times 7 from 19.99.", **typed) as streamed:
            assert await streamed.get_output() == EXPECTED


def test_a_reference_to_a_private_reply_does_not_show_its_cells(serve):
    client = serve(model := ScriptedModel.writing("result = df"))
    own = {"data": [upload(client).json()["id"]], "schema_only": True}
    first = client.post("/v1/responses", json={"input": "List it.", "workings": own}).json()
    items = [{"type": "item_reference", "id": first["id"]}, {"role": "user", "content": "Again."}]
    client.post("/v1/responses", json={"input": items, "workings": own}).raise_for_status()
    assert "South" in str(first) and "South" not in model.sent


def test_a_later_response_reads_a_file_as_the_earlier_one_did(serve):
    client = serve(ScriptedModel.writing("result = df.day.max().month"))
    days = b"day,amount\n03/04/2025,1\n05/06/2025,2\n"
    key = upload(client, days, date_order="dmy").json()["id"]
    first = client.post(
        "/v1/responses", json={"input": "When?", "workings": {"data": [key]}}
    ).json()
    client.delete(f"/v1/files/{key}")
    upload(client, days, date_order="mdy")
    later = client.post(
        "/v1/responses", json={"input": "When?", "previous_response_id": first["id"]}
    )
    assert later.json()["workings"]["answer"]["value"] == 6


def test_a_kept_file_serves_as_an_upload_does(serve):
    client = serve(ScriptedModel.writing("result = len(df)"))
    own = {"data": [upload(client, keep=True).json()["kept_id"]]}
    reply = client.post("/v1/responses", json={"input": "How many?", "workings": own})
    assert reply.json()["workings"]["answer"]["value"] == 3
