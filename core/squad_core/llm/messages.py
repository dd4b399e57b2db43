"""What is said in a conversation with a model."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from squad_core.model.contract import Contract


class System(Contract):
    role: Literal["system"] = "system"
    text: str


class User(Contract):
    role: Literal["user"] = "user"
    text: str


class ToolCall(Contract):
    id: str
    """Unique in its conversation, whatever the server sent."""
    name: str
    arguments: str
    """As the model wrote them, so perhaps not JSON."""
    extra_content: JsonValue = None
    """A signature that some servers want back with the call."""


class Assistant(Contract):
    role: Literal["assistant"] = "assistant"
    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()


class ToolResult(Contract):
    role: Literal["tool"] = "tool"
    call_id: str
    text: str


Message = Annotated[System | User | Assistant | ToolResult, Field(discriminator="role")]


class Schema(Contract):
    """A named JSON schema: a tool's arguments, or the shape of a structured reply."""

    name: str
    description: str = ""
    shape: dict[str, JsonValue]
