"""The JSON of chat completions: strict in what is sent, lenient in what is read."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Annotated, assert_never

from pydantic import BaseModel, BeforeValidator, JsonValue, NonNegativeFloat, NonNegativeInt

from squad_core.llm.endpoint import Body
from squad_core.llm.messages import (
    Assistant,
    Image,
    Message,
    Reasoning,
    System,
    Text,
    ToolCall,
    ToolResult,
    User,
)
from squad_core.llm.protocols import ModelRequest
from squad_core.model.providers import JsonMode, ProviderKind, ProviderSettings

FIELD = "field"
"""In the state of a reasoning part: the name under which its text came."""
DETAILS = "reasoning_details"
SIGNATURE = "extra_content"
_NO_SIGNATURE = "skip_thought_signature_validator"


_TEMPLATED = (ProviderKind.COMPATIBLE, ProviderKind.OPENROUTER, ProviderKind.OLLAMA)


def request_body(settings: ProviderSettings, request: ModelRequest) -> Body:
    body: Body = {
        "model": settings.model,
        "messages": [
            _message(each, settings) for each in _alternating(list(_images_moved(request.messages)), settings)
        ],
        "stream": True,
        "stream_options": {"include_usage": True},
        **request.sampling,
    }
    if request.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {"name": each.name, "description": each.description, "parameters": each.shape},
            }
            for each in request.tools
        ]
    if request.schema and settings.profile.json_mode is JsonMode.SCHEMA:
        named: Body = {"name": request.schema.name, "schema": request.schema.shape}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    elif request.schema:
        body["response_format"] = {"type": "json_object"}
    tuning: Body = {"temperature": settings.temperature, "max_tokens": settings.max_output_tokens}
    if settings.reasoning_effort and settings.kind is ProviderKind.OPENROUTER:
        tuning["reasoning"] = {"effort": settings.reasoning_effort.value}
    elif settings.reasoning_effort:
        tuning["reasoning_effort"] = settings.reasoning_effort.value
    return body | {name: value for name, value in tuning.items() if value is not None} | settings.extra_body


def _alternating(messages: Sequence[Message], settings: ProviderSettings) -> Iterator[Message]:
    """Some chat templates refuse a user's turn that does not follow a plain reply. Makers' own servers take it."""
    answered = True
    for message in messages:
        if isinstance(message, User):
            if not answered and settings.kind in _TEMPLATED:
                yield Assistant.of("One moment.")
            answered = False
        elif isinstance(message, Assistant) and not message.calls:
            answered = True
        yield message


def _images_moved(messages: Sequence[Message]) -> Iterator[Message]:
    """A tool's message holds only text, so images follow the results of their reply as the user's."""
    for are_results, group in groupby(messages, lambda each: isinstance(each, ToolResult)):
        shown: list[Text | Image] = []
        for message in group:
            yield message
            if are_results and (images := [each for each in message.parts if isinstance(each, Image)]):
                shown += [Text(text=message.text), *images]
        if shown:
            yield User(parts=tuple(shown))


def _message(message: Message, settings: ProviderSettings) -> Body:
    body: Body = {"role": message.role, "content": message.text}
    match message:
        case ToolResult():
            body["tool_call_id"] = message.call_id
        case Assistant():
            if calls := message.calls:
                body["tool_calls"] = [_call(each) for each in calls]
            if settings.send_reasoning is not False:
                body |= _reasoning(message, settings)
            if calls and DETAILS not in body and not any(SIGNATURE in each.state for each in calls):
                body |= _unsigned(calls, settings)
        case User() if any(isinstance(each, Image) for each in message.parts):
            body["content"] = [_content(each) for each in message.parts if isinstance(each, Text | Image)]
        case System() | User():
            pass
        case _:
            assert_never(message)
    return body


def _reasoning(message: Assistant, settings: ProviderSettings) -> Body:
    """In the field that it came in. What came between <think> tags goes back only where it must."""
    needed = settings.profile.reasoning_field
    usual = needed or ("reasoning_content" if settings.send_reasoning else "")
    fields: Body = {needed: ""} if needed and message.calls else {}
    for part in (each for each in message.parts if isinstance(each, Reasoning)):
        if DETAILS in part.state:
            fields[DETAILS] = part.state[DETAILS]
        elif name := str(part.state.get(FIELD) or usual):
            fields[name] = part.text
    return fields


def _content(part: Text | Image) -> Body:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    return {"type": "image_url", "image_url": {"url": f"data:{part.media_type};base64,{part.base64}"}}


def _call(call: ToolCall) -> Body:
    function: Body = {"name": call.name, "arguments": call.sendable_arguments}
    signature = {SIGNATURE: call.state[SIGNATURE]} if SIGNATURE in call.state else {}
    return {"id": call.id, "type": "function", "function": function, **signature}


def _unsigned(calls: Sequence[ToolCall], settings: ProviderSettings) -> Body:
    """Gemini refuses an earlier call with no signature. One that another model made gets Google's stand-in."""
    if settings.kind is ProviderKind.GEMINI:
        state: dict[str, JsonValue] = {SIGNATURE: {"google": {"thought_signature": _NO_SIGNATURE}}}
        return {"tool_calls": [_call(each.but(state=state)) for each in calls]}
    if settings.kind is ProviderKind.OPENROUTER and "gemini" in settings.model:
        sealed: Body = {"type": "reasoning.encrypted", "data": _NO_SIGNATURE, "format": "google-gemini-v1"}
        return {DETAILS: [sealed | {"id": calls[0].id, "index": 0}]}
    return {}


class Function(BaseModel):
    name: str | None = None
    arguments: JsonValue = None


class CallPiece(BaseModel):
    index: int | None = None
    id: str | int | None = None
    function: Function | None = None
    extra_content: JsonValue = None


def _as_pieces(given: object) -> object:
    return [{"text": given}] if isinstance(given, str) else given or []


class ContentPiece(BaseModel):
    text: str = ""
    thinking: Annotated[list["ContentPiece"], BeforeValidator(_as_pieces)] = []
    """Mistral's place for reasoning."""


class Delta(BaseModel):
    content: str | list[ContentPiece] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[dict[str, JsonValue]] | None = None
    tool_calls: list[CallPiece] | None = None


class TokenDetails(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    reasoning_tokens: NonNegativeInt | None = None


class Counts(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None
    prompt_tokens_details: TokenDetails | None = None
    completion_tokens_details: TokenDetails | None = None
    cached_tokens: NonNegativeInt | None = None
    """Kimi's place for them. The next is DeepSeek's."""
    prompt_cache_hit_tokens: NonNegativeInt | None = None
    cost: NonNegativeFloat | JsonValue = None


class ChunkChoice(BaseModel):
    delta: Delta | None = None
    message: Delta | None = None
    finish_reason: str | None = None
    usage: Counts | None = None
    """Kimi's place for it."""


class Chunk(BaseModel):
    """One event of a stream, or the whole of a plain reply."""

    choices: list[ChunkChoice] | None = None
    usage: Counts | None = None
    error: JsonValue = None
    system_fingerprint: str | None = None
