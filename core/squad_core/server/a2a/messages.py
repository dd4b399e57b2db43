"""What a caller's message asks for: a new run, or a decision. It can carry no option."""

import hashlib
import json
import uuid

from a2a import types as a2a
from a2a.helpers import get_data_parts, get_message_text
from a2a.utils.errors import ContentTypeNotSupportedError
from google.protobuf.json_format import MessageToDict
from pydantic import Field

from squad_core.model.contract import Contract, parse
from squad_core.model.errors import InvalidInput
from squad_core.model.plans import RunRequest
from squad_core.server.a2a.card import INPUT_MODES

_CONTEXT_CHARS = 200


class Answer(Contract):
    request_id: str = Field(default="", alias="requestId")
    choice: str = ""
    answer: str = ""


def run_request(params: a2a.SendMessageRequest) -> RunRequest:
    message = params.message
    _check_parts(message)
    if len(message.context_id) > _CONTEXT_CHARS:
        raise InvalidInput(f"contextId is over the limit of {_CONTEXT_CHARS} characters.")
    data = [json.dumps(each, ensure_ascii=False) for each in get_data_parts(message.parts)]
    given = {
        "goal": "\n\n".join([get_message_text(message), *data]),
        "task_key": _metadata(params).get("taskKey", ""),
    }
    # With what it says, since a careless caller gives one id to different messages.
    whole = json.dumps([message.message_id, message.context_id, given])
    given["a2a_message"] = hashlib.sha256(whole.encode()).hexdigest()
    given["a2a_context"] = message.context_id or str(uuid.uuid4())
    return parse(RunRequest, given, "The message")


def answer(params: a2a.SendMessageRequest) -> Answer:
    """Text is only ever an answer. A choice has to come in a data part."""
    _check_parts(params.message)
    given = {
        "requestId": _metadata(params).get("requestId", ""),
        "answer": get_message_text(params.message),
    }
    for data in get_data_parts(params.message.parts):
        given |= parse(Answer, data, "The data part").model_dump(exclude_unset=True, by_alias=True)
    return parse(Answer, given, "The message")


def _metadata(params: a2a.SendMessageRequest) -> dict[str, object]:
    return MessageToDict(params.metadata) | MessageToDict(params.message.metadata)


def _check_parts(message: a2a.Message) -> None:
    for part in message.parts:
        kind = part.media_type.partition(";")[0].strip().lower()
        if part.WhichOneof("content") not in ("text", "data") or kind not in ("", *INPUT_MODES):
            raise ContentTypeNotSupportedError(f"Send text or data parts, as {', '.join(INPUT_MODES)}.")
