"""Blocking work that a cancelled step must not leave running."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def finish_even_if_cancelled(work: Callable[[], T]) -> T:
    """A thread cannot be stopped, and must not write into a folder that the next start has taken over."""
    task = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
