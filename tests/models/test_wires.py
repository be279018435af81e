"""The loopback vendors send what the SDKs' own types describe."""

import anthropic.types
import botocore.session
import pytest
from botocore.validate import validate_parameters
from google.genai.types import GenerateContentResponse
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from tests.models.turns import Says
from tests.models.wires import WIRES
from workings.core.model import HostedRun

TURNS = [
    Says("It is 42.", finish, (HostedRun(program="print(42)", output="42\n", ok=ok),))
    for finish, ok in [("stop", True), ("length", False), ("filtered", True)]
] + [Says("It is 42.", odds={" 42.": {" 42.": 0.75, " 41.": 0.25}})]


@pytest.mark.parametrize(
    ("provider", "event_type", "whole_type"),
    [
        ("openai", ResponseStreamEvent, Response),
        ("openai-chat", ChatCompletionChunk, ChatCompletion),
        ("anthropic", anthropic.types.RawMessageStreamEvent, anthropic.types.Message),
        ("google", GenerateContentResponse, GenerateContentResponse),
    ],
)
def test_shapes_are_valid_for_the_sdk(provider, event_type, whole_type):
    wire, events = WIRES[provider], TypeAdapter(event_type)
    for turn in TURNS:
        opening, ending = wire.events(turn, "m")
        for event in filter(None, opening + ending):
            events.validate_python(event)
        whole_type.model_validate(wire.whole(turn, "m"))


def test_bedrocks_shapes_are_valid_for_its_service_model():
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    for turn in TURNS:
        opening, ending = WIRES["bedrock"].events(turn, "m")
        for event in opening + ending:
            validate_parameters(event, service.shape_for("ConverseStreamOutput"))
        validate_parameters(
            WIRES["bedrock"].whole(turn, "m"), service.shape_for("ConverseResponse")
        )
