"""Keeps bytes in the Temporal server by their hash, so that machines need no other store in common.

A piece is the input of an activity that no worker takes, and goes when the server forgets that.
"""

import asyncio
import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise
from typing import IO

from temporalio.client import ActivityExecutionStatus
from temporalio.common import ActivityIDConflictPolicy

from squad_core.backends.temporal.connection import Link
from squad_core.backends.temporal.messages import Parcel
from squad_core.model import limits
from squad_core.model.errors import SquadError

PIECE_BYTES = 500_000
"""Under the size at which the server warns of a payload."""
_INLINE_BYTES = 64_000
_SHELF = "agent-squad.pieces"
_KEPT = timedelta(days=1)


class Spoiled(SquadError):
    """A parcel that is no longer whole."""


async def put(link: Link, file: IO[bytes], cuts: Sequence[int] = (), *, inline: bool = True) -> Parcel:
    """A piece begins at each cut, so that what follows one is stored once, whatever comes before it."""
    size = file.seek(0, 2)
    file.seek(0)
    if inline and size <= _INLINE_BYTES:
        return Parcel(inline=zlib.compress(file.read(), 1))
    pieces = [
        await _put_piece(link, file.read(min(PIECE_BYTES, end - at)))
        for start, end in pairwise([0, *cuts, size])
        for at in range(start, end, PIECE_BYTES)
    ]
    return Parcel(pieces=tuple(pieces))


async def get(link: Link, parcel: Parcel, into: IO[bytes]) -> None:
    """Leaves the file at its start."""
    into.write(_expand(parcel.inline))
    for digest in parcel.pieces:
        found = await link.look(f"{_SHELF}/{digest}", with_input=True)
        data = _expand(found.raw_input.payloads[0].data) if found and found.raw_input else b""
        if hashlib.sha256(data).hexdigest() != digest:
            raise Spoiled(
                f"A piece of the step's files ({digest[:12]}) is damaged, or gone from the Temporal server."
                " Retry the run."
            )
        into.write(data)
        if into.tell() > limits.PARCEL_BYTES:
            raise too_large()
    into.seek(0)


def too_large() -> SquadError:
    return SquadError(
        f"The step's files are over the limit of {limits.PARCEL_BYTES // limits.MB} MB or"
        f" {limits.PARCEL_FILES:,} files for a trip between machines. Make them smaller, or give the role"
        ' "task_queue": "local".'
    )


async def _put_piece(link: Link, data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()
    name = f"{_SHELF}/{digest}"
    # One that is still open outlasts today by the namespace's retention; a closed one may go at any moment.
    if not ((found := await link.look(name)) and found.status is ActivityExecutionStatus.RUNNING):
        packed = await asyncio.to_thread(zlib.compress, data, 1)
        await link.call(
            lambda client: client.start_activity(
                _SHELF,
                packed,
                id=name,
                task_queue=_SHELF,
                schedule_to_close_timeout=_KEPT,
                id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
            )
        )
    return digest


def _expand(packed: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(packed, PIECE_BYTES)
    return b""
