"""Starts the built-in agent, whose imports would hold up every run of the process for 0.1 s or more."""

import asyncio
from importlib import import_module

from squad_core.backends.contract import Assignment
from squad_core.model.outcomes import Outcome


async def run(assignment: Assignment) -> Outcome:
    # httpx imports its transport only when the first client is made.
    for module in (f"{__name__}.loop", "httpcore"):
        await asyncio.to_thread(import_module, module)
    from squad_core.backends.agent import loop

    return await loop.run(assignment)
