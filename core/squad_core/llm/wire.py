"""The JSON of chat completions: strict in what is sent, lenient in what is read."""

import json
from collections.abc import Sequence
from typing import assert_never

from pydantic import BaseModel, JsonValue, NonNegativeInt

from squad_core.llm.messages import Assistant, Message, Schema, System, ToolCall, ToolResult, User
from squad_core.model.settings import ModelChoice

Body = dict[str, JsonValue]


def request(
    choice: ModelChoice, messages: Sequence[Message], tools: Sequence[Schema], schema: Schema | None
) -> Body:
    body: Body = {
        "model": choice.model,
        "messages": [_message(each, choice.provider.send_reasoning) for each in messages],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {"name": each.name, "description": each.description, "parameters": each.shape},
            }
            for each in tools
        ]
    if schema:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": schema.name, "schema": schema.shape},
        }
    return body


def _message(message: Message, send_reasoning: bool) -> Body:
    body: Body = {"role": message.role, "content": message.text}
    match message:
        case ToolResult():
            body["tool_call_id"] = message.call_id
        case Assistant():
            if message.calls:
                body["tool_calls"] = [_call(each) for each in message.calls]
            if send_reasoning and message.reasoning:
                body["reasoning_content"] = message.reasoning
        case System() | User():
            pass
        case _:
            assert_never(message)
    return body


def _call(call: ToolCall) -> Body:
    # Servers parse the arguments of earlier calls, and refuse a whole conversation over a broken one.
    arguments = call.arguments if is_object(call.arguments) else "{}"
    body: Body = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
    return body | {"extra_content": call.extra_content} if call.extra_content else body


def is_object(text: str) -> bool:
    try:
        return text.rstrip().endswith("}") and isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


class Function(BaseModel):
    name: str | None = None
    arguments: JsonValue = None


class CallPiece(BaseModel):
    index: int | None = None
    id: str | int | None = None
    function: Function | None = None
    extra_content: JsonValue = None


class Part(BaseModel):
    text: str = ""


class Delta(BaseModel):
    content: str | list[Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[CallPiece] | None = None


class Choice(BaseModel):
    delta: Delta | None = None
    message: Delta | None = None
    finish_reason: str | None = None


class Tokens(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class Problem(BaseModel):
    message: str | None = None
    code: int | str | None = None
    type: str | None = None


class Chunk(BaseModel):
    """One event of a stream, or the whole of a plain reply."""

    choices: list[Choice] | None = None
    usage: Tokens | None = None
    error: Problem | str | None = None


class Listed(BaseModel):
    id: str


class Listing(BaseModel):
    data: list[Listed]
