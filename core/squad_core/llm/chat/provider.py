"""One streamed call over chat completions."""

import asyncio
import json
from collections.abc import AsyncIterator

import httpx
from httpx_sse import EventSource
from pydantic import ValidationError

from squad_core.llm.chat import wire
from squad_core.llm.chat.chunks import ReplyAssembler
from squad_core.llm.endpoint import Body, Endpoint
from squad_core.llm.errors import Rejected, Unavailable
from squad_core.llm.protocols import ModelRequest, Provider
from squad_core.llm.reply import Finish, PartialReply
from squad_core.locales import phrase
from squad_core.model.providers import ProviderKind

TRAILER_S = 2
"""How long the usage chunk may take after the finish reason."""
_DISPENSABLE = ("stream_options", "reasoning_content", "reasoning_details", "reasoning")
"""Fields that a call can do without. A strict server names the one that it does not know, in no fixed form."""


def provider(endpoint: Endpoint) -> Provider:
    return ChatCompletions(endpoint)


class ChatCompletions:
    """The provider that speaks chat completions, over plain HTTP."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._left_out: set[str] = set()

    async def stream(self, request: ModelRequest, reply: PartialReply) -> None:
        body = wire.request_body(self._endpoint.settings, request)
        messages = body["messages"] if isinstance(body["messages"], list) else []
        holders = [body, *(each for each in messages if isinstance(each, dict))]
        while True:
            for name in self._left_out:
                for holder in holders:
                    holder.pop(name, None)
            try:
                return await self._call(body, reply)
            except Rejected as error:
                named = next((name for name in _DISPENSABLE if name in str(error)), "")
                required = named == self._endpoint.settings.profile.reasoning_field
                if required or reply.parts or not any(named in holder for holder in holders):
                    raise
                self._left_out.add(named)

    async def _call(self, body: Body, reply: PartialReply) -> None:
        assembly = ReplyAssembler(
            reply, reports_charge=self._endpoint.settings.kind is ProviderKind.OPENROUTER
        )
        try:
            async with (
                asyncio.timeout(None) as trailer,
                self._endpoint.open("chat/completions", body) as response,
            ):
                async for chunk in self._chunks(response):
                    if chunk:
                        assembly.add(chunk)
                    elif reply.tokens and not assembly.has_finish_reason:
                        # Some local servers give no finish reason. A stream that is cut has no usage.
                        reply.finish = Finish.ANSWER
                    if reply.finish is not Finish.UNFINISHED and trailer.when() is None:
                        trailer.reschedule(asyncio.get_running_loop().time() + TRAILER_S)
        except (TimeoutError, Unavailable):
            if reply.finish is Finish.UNFINISHED:
                raise
        finally:
            reply.parts = assembly.parts()

    async def _chunks(self, response: httpx.Response) -> AsyncIterator[wire.Chunk | None]:
        """The response's chunks, with None for the stream's closing `[DONE]`."""
        if "text/event-stream" not in response.headers.get("content-type", ""):
            await response.aread()
            try:
                whole = self._chunk(response.text)
            except (ValueError, RecursionError):
                whole = wire.Chunk()
            if whole.choices is None:
                raise self._endpoint.foreign(response.text)
            yield whole
            yield None
            return
        # Reading on past [DONE], to the end, lets the connection be used again.
        async for event in EventSource(response).aiter_sse():
            if event.event == "error":
                raise self._endpoint.failure(None, event.data)
            if event.event != "ping" and (data := event.data.strip()):
                try:
                    yield None if data == "[DONE]" else self._chunk(data)
                except (ValueError, RecursionError):
                    # The cause quotes the chunk, which may echo the key.
                    raise Unavailable(phrase("{url} sent a damaged chunk.", url=self._endpoint.url)) from None

    def _chunk(self, data: str) -> wire.Chunk:
        try:
            chunk = wire.Chunk.model_validate_json(data)
        except ValidationError:
            # Python's own parser is slower, and takes half a surrogate pair.
            chunk = wire.Chunk.model_validate(json.loads(data))
        if chunk.error:
            raise self._endpoint.failure(None, data)
        return chunk
