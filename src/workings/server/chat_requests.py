"""A request in OpenAI's chat protocol, read as a question."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from workings.core.errors import InputError
from workings.server.bodies import AskOptions, WithData
from workings.server.schemas import Schema

_INSTRUCTING = ("system", "developer")


class Lenient(BaseModel):
    """Clients send fields that mean nothing here, such as `top_p`, and must still be answered."""

    model_config = ConfigDict(
        extra="ignore", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class ChatPart(Lenient):
    type: str
    text: str = ""


class ChatFunction(Lenient):
    name: str = ""
    arguments: str = ""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)


class ChatTool(Lenient):
    """A tool that is offered, chosen or was called. Each is written in the same way."""

    function: ChatFunction = Field(default_factory=ChatFunction)


class ChatMessage(Lenient):
    role: str
    content: str | list[ChatPart] | None = None
    tool_calls: list[ChatTool] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            if any(part.type not in ("text", "refusal") for part in self.content):
                raise InputError("Messages take only text. Upload a table to /v1/files.")
            said = [part.text for part in self.content]
        else:
            said = [self.content or ""]
        said += (call.function.arguments for call in self.tool_calls or ())
        return "\n".join(filter(None, said))


class NamedSchema(Lenient):
    shape: Schema = Field(default_factory=dict, alias="schema")


class ResponseFormat(Lenient):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class StreamOptions(Lenient):
    include_usage: bool | None = None


class ChatOptions(AskOptions, WithData):
    """What `/v1/ask` takes beside its question."""


class ChatBody(Lenient):
    messages: list[ChatMessage] = Field(
        min_length=1, examples=[[{"role": "user", "content": "What is 15% of 6,000?"}]]
    )
    """The last one from the user is the question, and the others are its context."""
    model: str = "workings"
    """Any name is taken to mean `workings`."""
    n: int | None = Field(None, ge=1, le=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    response_format: ResponseFormat | None = None
    tools: list[ChatTool] | None = None
    """Ignored, unless `tool_choice` demands one. Its arguments are then the answer."""
    tool_choice: str | ChatTool | None = None
    metadata: dict[str, JsonValue] | None = None
    workings: ChatOptions = Field(default_factory=ChatOptions)

    def question(self) -> tuple[str, list[str]]:
        """With its context: the instructions, and then the rest of the conversation."""
        asked = next((one for one in reversed(self.messages) if one.role == "user"), None)
        if asked is None:
            raise InputError("No message is from the user. The last such is the question.")
        others = [one for one in self.messages if one is not asked and one.text]
        instructions = "\n\n".join(one.text for one in others if one.role in _INSTRUCTING)
        turns = "\n".join(f"{o.role}: {o.text}" for o in others if o.role not in _INSTRUCTING)
        conversation = turns and f"The conversation so far:\n{turns}"
        return asked.text, list(filter(None, [instructions, conversation]))

    def demanded_function(self) -> ChatFunction | None:
        """Frameworks ask for a typed answer by demanding a call to one function."""
        functions = [tool.function for tool in self.tools or ()]
        if isinstance(self.tool_choice, ChatTool):
            functions = [one for one in functions if one.name == self.tool_choice.function.name]
        elif self.tool_choice != "required":
            return None
        if len(functions) != 1:
            raise InputError("Workings does not choose among a client's tools. Demand just one.")
        return functions[0]

    def returns(self) -> dict[str, Any] | None:
        if function := self.demanded_function():
            try:
                return NamedSchema(schema={"type": "object"} | function.parameters).shape
            except ValidationError as error:
                fault = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise InputError(f"Check tools: {fault}.") from None
        match self.response_format:
            case None | ResponseFormat(type="text"):
                return None
            case ResponseFormat(json_schema=NamedSchema(shape=shape)):
                return shape
        return {"type": "object"}
