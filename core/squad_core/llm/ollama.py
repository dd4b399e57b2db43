"""Asks Ollama what its chat-completions API keeps quiet about: a model's context size and its own sampling."""

import re
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, PositiveInt, ValidationError

from squad_core.llm.endpoint import Body, Endpoint
from squad_core.llm.errors import ModelError

USUAL_CONTEXT = 4096
"""What it gives a model on most machines. It drops the oldest messages that do not fit, and says nothing."""
AT_ONCE = 1
"""It serves one call at a time, and sends nothing to those that wait."""
FINGERPRINT = "fp_ollama"
"""The `system_fingerprint` of its replies, by which it is known at any address."""
_SAMPLING = re.compile(r"^(temperature|top_p)\s+(\d+(?:\.\d+)?)\s*$", re.MULTILINE)


class LoadedModel(NamedTuple):
    context_tokens: int | None
    sampling: Body
    """From its Modelfile. Chat completions set both values to 1 unless the request gives them."""


class _Loaded(BaseModel):
    name: str
    context_length: PositiveInt | None = None


class _Running(BaseModel):
    models: list[_Loaded]


class _Shown(BaseModel):
    parameters: str = ""


async def load(endpoint: Endpoint) -> LoadedModel:
    """Loads the model with an empty request, since only a loaded model has a context size."""
    named: Body = {"model": endpoint.settings.model}
    context, sampling = None, []
    with suppress(ModelError, ValidationError):
        if not (context := await _context(endpoint)):
            await _ask(endpoint, "generate", named)
            context = await _context(endpoint)
        sampling = _SAMPLING.findall(
            _Shown.model_validate_json(await _ask(endpoint, "show", named)).parameters
        )
    return LoadedModel(context, {name: float(value) for name, value in sampling})


async def _context(endpoint: Endpoint) -> int | None:
    running = _Running.model_validate_json(await _ask(endpoint, "ps")).models
    sizes = {each.name.casefold().removesuffix(":latest"): each.context_length for each in running}
    return sizes.get(endpoint.settings.model.casefold().removesuffix(":latest"))


async def _ask(endpoint: Endpoint, what: str, body: Body | None = None) -> bytes:
    async with endpoint.open(f"../api/{what}", body) as response:
        return await response.aread()
