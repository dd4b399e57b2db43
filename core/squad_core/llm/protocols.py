"""The interface that every wire protocol has, and the one place where a provider is built."""

import asyncio
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import NamedTuple, Protocol

from pydantic import JsonValue

from squad_core import gc_tuning
from squad_core.llm.endpoint import Endpoint
from squad_core.llm.messages import Message, Schema
from squad_core.llm.reply import PartialReply

PROTOCOLS = {
    "chat": "squad_core.llm.chat.provider",
    "responses": "squad_core.llm.responses",
    "messages": "squad_core.llm.anthropic",
}
"""The module of each protocol. Its `provider(endpoint)` gives a `Provider`."""


class ModelRequest(NamedTuple):
    messages: Sequence[Message]
    tools: Sequence[Schema] = ()
    schema: Schema | None = None
    """The shape that the reply should have. The messages ask for it too, so a protocol may leave it out."""
    sampling: Mapping[str, JsonValue] = {}
    """The model's own defaults, for a server that would put others in their place."""


class Provider(Protocol):
    """One wire protocol's way of calling a model."""

    async def stream(self, request: ModelRequest, reply: PartialReply) -> None:
        """Makes one try, and fills in `reply` as it arrives. A failure is a ModelError."""


_builders: dict[str, Callable[[Endpoint], Provider]] = {}


async def provider_at(endpoint: Endpoint) -> Provider:
    name = PROTOCOLS[endpoint.settings.profile.protocol]
    if name not in _builders:
        await asyncio.to_thread(import_quietly, name)
        _builders[name] = sys.modules[name].provider
    return _builders[name](endpoint)


def import_quietly(module: str) -> None:
    """A maker's SDK takes a second or two to import, and each collection meanwhile stalls the other threads."""
    with gc_tuning.paused():
        import_module(module)
        gc_tuning.freeze()
