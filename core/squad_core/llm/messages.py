"""What is said in a conversation with a model. This is also the form in which conversations are stored."""

import json
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue

from squad_core.model.contract import Contract

OWN_PART = "# Your step\n\n"
"""In a first message, what stands before this heading is the same in other conversations, so it is worth caching."""


class _MessagePart(Contract):
    state: dict[str, JsonValue] = Field(default_factory=dict)
    """What the provider attached, such as a signature. It goes back to that provider alone."""


class Text(_MessagePart):
    kind: Literal["text"] = "text"
    text: str


class Image(_MessagePart):
    kind: Literal["image"] = "image"
    media_type: str
    base64: str


class Reasoning(_MessagePart):
    kind: Literal["reasoning"] = "reasoning"
    text: str = ""


class ToolCall(_MessagePart):
    kind: Literal["call"] = "call"
    id: str
    """Unique in its conversation, whatever the server sent."""
    name: str
    arguments: str
    """As the model wrote them, so perhaps not JSON."""

    @property
    def sendable_arguments(self) -> str:
        """The arguments, or `{}` if they are broken: servers refuse a whole conversation over one such call."""
        return self.arguments if is_object(self.arguments) else "{}"


Part = Annotated[Text | Image | Reasoning | ToolCall, Field(discriminator="kind")]


class _Message(Contract):
    parts: tuple[Part, ...] = ()

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(parts=(Text(text=text),))

    @property
    def text(self) -> str:
        return "".join(each.text for each in self.parts if isinstance(each, Text))


class System(_Message):
    role: Literal["system"] = "system"


class User(_Message):
    role: Literal["user"] = "user"


class Assistant(_Message):
    role: Literal["assistant"] = "assistant"
    source: str = ""
    """The provider and model that wrote it, and so own its reasoning and its parts' state."""

    @property
    def calls(self) -> list[ToolCall]:
        return [each for each in self.parts if isinstance(each, ToolCall)]

    def for_model(self, source: str) -> Self:
        """The reply without another model's reasoning and signatures. One from format 1 has no source, and stays whole."""
        if self.source in ("", source):
            return self
        return self.but(
            parts=tuple(part.but(state={}) for part in self.parts if not isinstance(part, Reasoning))
        )


class ToolResult(_Message):
    role: Literal["tool"] = "tool"
    call_id: str = ""


Message = Annotated[System | User | Assistant | ToolResult, Field(discriminator="role")]


class Schema(Contract):
    """A named JSON schema: a tool's arguments, or the shape of a structured reply."""

    name: str
    description: str = ""
    shape: dict[str, JsonValue]


def is_object(text: str) -> bool:
    try:
        return text.rstrip().endswith("}") and isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
