"""One streamed model call: queued, retried within bounds, and metered."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

import httpx
from httpx_sse import EventSource
from pydantic import ValidationError
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
)

from squad_core.llm import connections, wire
from squad_core.llm.endpoint import Endpoint
from squad_core.llm.errors import Busy, CutOff, Rejected, Unavailable
from squad_core.llm.messages import Assistant, Message, Schema
from squad_core.llm.reply import Reply
from squad_core.model.log import LogKind
from squad_core.model.settings import ModelChoice
from squad_core.model.usage import Usage

TRIES = 4
FIRST_WAIT_S = 0.5
TRAILER_S = 2
"""How long the usage chunk may take after the finish reason."""


@dataclass(frozen=True, slots=True)
class Listener:
    """Who hears of a call as it goes. A step passes its `log.write`, `spend` and `queued`."""

    show: Callable[[LogKind, str], None] = lambda kind, text: None
    spend: Callable[[str, Usage], None] = lambda model, usage: None
    queued: Callable[[bool], None] = lambda waiting: None


class Model:
    def __init__(self, choice: ModelChoice, listener: Listener | None = None, tries: int = TRIES) -> None:
        self.choice = choice
        self.listener = listener or Listener()
        self._endpoint = Endpoint(choice.provider)
        self._tries = tries
        self._asks_usage = True

    async def ask(
        self, messages: Sequence[Message], tools: Sequence[Schema] = (), schema: Schema | None = None
    ) -> Assistant:
        """A finished reply, or a ModelError."""
        body = wire.request(self.choice, messages, tools, schema)
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Busy),
            wait=_pause,
            stop=stop_after_attempt(self._tries),
            before_sleep=self._announce_wait,
            reraise=True,
        )
        async with connections.turn(
            self.choice.provider_name, self.choice.provider.max_concurrent, self._queued
        ):
            reply: Reply = await retrying(self._negotiate, body)
        used = (call.id for each in messages if isinstance(each, Assistant) for call in each.calls)
        return reply.message(self._endpoint.url, used)

    async def _negotiate(self, body: wire.Body) -> Reply:
        if self._asks_usage:
            try:
                return await self._call(body)
            except Rejected as error:
                # A strict server names the field that it does not know, in no fixed form.
                if "stream_options" not in str(error):
                    raise
                self._asks_usage = False
        return await self._call({key: value for key, value in body.items() if key != "stream_options"})

    async def _call(self, body: wire.Body) -> Reply:
        provider, reply = self.choice.provider, Reply(self.listener.show)
        now, pieces = asyncio.get_running_loop().time, 0
        try:
            async with (
                asyncio.timeout(provider.idle_timeout_s) as silence,
                self._endpoint.open("chat/completions", body) as response,
            ):
                async for chunk in self._chunks(response):
                    if reply.add(chunk):
                        patience = TRAILER_S if reply.finish_reason else provider.idle_timeout_s
                        silence.reschedule(now() + patience)
                        if (pieces := pieces + 1) > provider.max_reply_tokens and not reply.finish_reason:
                            raise CutOff(
                                f"The reply ran past the provider's max_reply_tokens of {pieces - 1}."
                            )
        except TimeoutError:
            if not reply.finish_reason:
                raise Unavailable(
                    f"{self._endpoint.url} sent nothing for {provider.idle_timeout_s:g} s and timed out."
                    " Check the server, or raise the provider's idle_timeout_s. If it serves one call at a time,"
                    " set max_concurrent = 1."
                ) from None
        except Unavailable:
            if not reply.finish_reason:
                raise
        finally:
            if (usage := reply.usage(provider)).tokens or reply.begun:
                self.listener.spend(self.choice.model, usage)
        return reply

    async def _chunks(self, response: httpx.Response) -> AsyncIterator[wire.Chunk]:
        if "text/event-stream" not in response.headers.get("content-type", ""):
            await response.aread()
            try:
                yield self._chunk(response.text)
            except ValidationError:
                raise self._endpoint.foreign(response.text) from None
            return
        # Reading on past [DONE], to the end, lets the connection be used again.
        async for event in EventSource(response).aiter_sse():
            if event.event == "error":
                raise self._endpoint.failure(None, event.data)
            if event.event != "ping" and event.data.strip() not in ("", "[DONE]"):
                try:
                    yield self._chunk(event.data)
                except ValidationError:
                    raise Unavailable(f"{self._endpoint.url} sent a damaged chunk. Try again.") from None

    def _chunk(self, data: str) -> wire.Chunk:
        chunk = wire.Chunk.model_validate_json(data)
        if chunk.error:
            raise self._endpoint.failure(None, data)
        return chunk

    def _queued(self, waiting: bool) -> None:
        if waiting:
            self.listener.show(
                LogKind.STATUS, f"Waiting for a turn at {self._endpoint.url} (max_concurrent)."
            )
        self.listener.queued(waiting)

    def _announce_wait(self, state: RetryCallState) -> None:
        self.listener.show(
            LogKind.STATUS,
            f"Waiting {state.upcoming_sleep:.3g} s to retry ({state.attempt_number + 1} of {self._tries}):"
            f" {state.outcome and state.outcome.exception()}",
        )


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, Busy) and error.retry_after_s is not None:
        return error.retry_after_s
    return wait_exponential(multiplier=FIRST_WAIT_S)(state)
