"""Turns a caller's message into a new run or a decision. A message can carry no option."""

import asyncio
import hashlib
import json
import uuid

from a2a import types as a2a
from a2a.helpers import get_data_parts, get_message_text
from a2a.utils.errors import ContentTypeNotSupportedError
from fastapi.concurrency import run_in_threadpool
from google.protobuf.json_format import MessageToDict
from pydantic import Field

from squad_core.model.contract import Contract, parse
from squad_core.model.errors import InvalidInput
from squad_core.model.plans import RunRequest
from squad_core.squad import Squad

INPUT_MODES = ("text/plain", "text/markdown", "application/json")

_CONTEXT_CHARS = 200


class GateAnswer(Contract):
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


def answer(params: a2a.SendMessageRequest) -> GateAnswer:
    """Reads the reply in a message. Text is only ever an answer. A choice has to come in a data part."""
    _check_parts(params.message)
    given = {"requestId": _metadata(params).get("requestId", ""), "answer": get_message_text(params.message)}
    for data in get_data_parts(params.message.parts):
        given |= parse(GateAnswer, data, "The data part").model_dump(exclude_unset=True, by_alias=True)
    return parse(GateAnswer, given, "The message")


def _metadata(params: a2a.SendMessageRequest) -> dict[str, object]:
    return MessageToDict(params.metadata) | MessageToDict(params.message.metadata)


def _check_parts(message: a2a.Message) -> None:
    for part in message.parts:
        kind = part.media_type.partition(";")[0].strip().lower()
        if part.WhichOneof("content") not in ("text", "data") or kind not in ("", *INPUT_MODES):
            raise ContentTypeNotSupportedError(f"Send text or data parts, as {', '.join(INPUT_MODES)}.")


class RunStarter:
    """Starts one run for a message, however often a caller that missed the reply sends it."""

    def __init__(self, squad: Squad) -> None:
        self._squad = squad
        self._turn = asyncio.Lock()
        self._messages: dict[str, str] = {}
        """What started each run, by its id. Only runs that are new since the last look are read."""

    async def run_for(self, request: RunRequest) -> str:
        async with self._turn:
            earlier = await run_in_threadpool(self._find, request.a2a_message)
            return earlier or await self._squad.launch(request)

    def _find(self, message: str) -> str | None:
        for run_id in self._squad.run_ids():
            if run_id not in self._messages and (summary := self._squad.summary(run_id)):
                self._messages[run_id] = summary.a2a_message
            if self._messages.get(run_id) == message:
                return run_id
        return None
