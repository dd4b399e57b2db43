"""What a provider offers, and whether a model can call a tool and go on from its result."""

import asyncio
import time

from pydantic import BaseModel, ValidationError

from squad_core.llm.client import Model
from squad_core.llm.endpoint import Endpoint
from squad_core.llm.errors import CallAsText, EmptyReply, ToolsRefused, Unavailable
from squad_core.llm.messages import Message, Schema, Text, ToolResult, User, is_object
from squad_core.locales import phrase
from squad_core.model.contract import Contract
from squad_core.model.providers import ModelChoice, ModelFacts

_LISTING_S = 10
_PING = Schema(
    name="ping",
    description="Confirms that tools work.",
    shape={"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
)


class Probe(Contract):
    """What a trial conversation showed about a model."""

    calls_tools: bool
    """Whether it called the tool, and the provider took the turn after that. If not, it answered in words."""
    seconds: float
    facts: ModelFacts


class _Listed(BaseModel):
    id: str


class _Listing(BaseModel):
    data: list[_Listed] | None


async def list_models(choice: ModelChoice) -> list[str]:
    endpoint = Endpoint(choice)
    try:
        async with asyncio.timeout(_LISTING_S), endpoint.open("models") as response:
            listing = _Listing.model_validate_json(await response.aread())
    except ValidationError:
        # The cause quotes the reply, which may echo the key.
        raise endpoint.foreign(response.text) from None
    except TimeoutError as error:
        raise Unavailable(
            phrase(
                "{url} listed no models in {listing_s} s. Check the server.",
                url=endpoint.url,
                listing_s=_LISTING_S,
            )
        ) from error
    # Gemini lists its models under a prefix that its price list and its own docs leave out.
    return sorted({each.id.removeprefix("models/") for each in listing.data or ()})


async def probe(choice: ModelChoice) -> Probe:
    """Waits out nothing, since a person is waiting. Many faults show only in the turn after a tool call."""
    start, model = time.monotonic(), Model([choice])
    said: list[Message] = [User.of('Call the tool ping with the word "ready". Then say what it answered.')]
    called = False
    try:
        reply = await model.ask(said, [_PING])
        if called := any(each.name == _PING.name and is_object(each.arguments) for each in reply.calls):
            results = (ToolResult(call_id=each.id, parts=(Text(text="pong"),)) for each in reply.calls)
            await model.ask([*said, reply, *results], [_PING])
    except (CallAsText, EmptyReply, ToolsRefused):
        pass
    return Probe(calls_tools=called, seconds=time.monotonic() - start, facts=await model.facts())
