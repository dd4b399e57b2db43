"""Blocking work that a cancelled step must not leave running."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def finish_even_if_cancelled(work: Callable[[], T]) -> T:
    """Waits for the work's thread even when cancelled, so that it cannot write into a folder that a new start has."""
    task = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
