"""Asks Ollama how large a model's context is, since it drops what does not fit and says nothing."""

from contextlib import suppress

from pydantic import BaseModel, PositiveInt, ValidationError

from squad_core.llm.endpoint import Endpoint
from squad_core.llm.errors import ModelError

USUAL_CONTEXT = 4096
"""What it gives a model on most machines."""
AT_ONCE = 1
"""It serves one call at a time, and sends nothing to those that wait."""
FINGERPRINT = "fp_ollama"
"""The `system_fingerprint` of its replies, by which it is known at any address."""


class _Loaded(BaseModel):
    name: str
    context_length: PositiveInt | None = None


class _Running(BaseModel):
    models: list[_Loaded]


async def context_tokens(endpoint: Endpoint) -> int | None:
    """Only a loaded model has a size. A request with no prompt loads one."""
    with suppress(ModelError, ValidationError):
        if found := await _of_loaded(endpoint):
            return found
        async with endpoint.open("../api/generate", {"model": endpoint.settings.model}) as response:
            await response.aread()
        return await _of_loaded(endpoint)
    return None


async def _of_loaded(endpoint: Endpoint) -> int | None:
    async with endpoint.open("../api/ps") as response:
        running = _Running.model_validate_json(await response.aread())
    wanted = endpoint.settings.model.casefold().removesuffix(":latest")
    sizes = (
        each.context_length
        for each in running.models
        if each.name.casefold().removesuffix(":latest") == wanted
    )
    return next(sizes, None)
