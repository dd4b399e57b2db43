"""What a provider offers, and whether a model can call a tool."""

import asyncio
import time

from pydantic import ValidationError

from squad_core.llm import wire
from squad_core.llm.client import Model
from squad_core.llm.endpoint import Endpoint
from squad_core.llm.errors import Unavailable
from squad_core.llm.messages import Schema, User
from squad_core.model.contract import Contract
from squad_core.model.settings import ModelChoice, Provider

_LISTING_S = 10
_PING = Schema(
    name="ping",
    description="Confirms that tools work.",
    shape={"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
)


class Probe(Contract):
    calls_tools: bool
    """False when the model answered in words. The built-in agent then has no use of its tools."""
    seconds: float


async def list_models(provider: Provider) -> list[str]:
    endpoint = Endpoint(provider)
    try:
        async with asyncio.timeout(_LISTING_S), endpoint.open("models") as response:
            return sorted({each.id for each in wire.Listing.model_validate_json(await response.aread()).data})
    except ValidationError:
        raise endpoint.foreign(response.text) from None
    except TimeoutError:
        raise Unavailable(f"{endpoint.url} listed no models in {_LISTING_S} s. Check the server.") from None


async def probe(choice: ModelChoice) -> Probe:
    """One call with no retry, since a person is waiting. A ModelError says what to change."""
    start = time.monotonic()
    reply = await Model(choice, tries=1).ask(
        [User(text='Call the tool ping with the word "ready".')], [_PING]
    )
    return Probe(
        calls_tools=any(each.name == _PING.name and wire.is_object(each.arguments) for each in reply.calls),
        seconds=time.monotonic() - start,
    )
