"""Moves messages and files between machines, as archives that the Temporal server keeps in pieces by their hash.

A piece is the input of an activity that no worker takes, and goes when the server forgets that.
"""

import asyncio
import hashlib
import io
import os
import shutil
import stat
import tarfile
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import IO, TypeVar

from pydantic import ValidationError
from temporalio.client import ActivityExecutionStatus
from temporalio.common import ActivityIDConflictPolicy, ActivityIDReusePolicy
from temporalio.exceptions import ActivityAlreadyStartedError

from squad_core.backends.temporal import blobs
from squad_core.backends.temporal.connection import Connection
from squad_core.backends.temporal.payloads import Blob, Payload
from squad_core.files.disk import open_regular
from squad_core.locales import phrase
from squad_core.model import limits
from squad_core.model.contract import STORED
from squad_core.model.errors import SquadError
from squad_core.processes.threads import finish_even_if_cancelled

PIECE_BYTES = 500_000
"""Under the size at which the server warns of a payload."""
_INLINE_BYTES = 64_000
_SHELF = "agent-squad.pieces"
_KEPT = timedelta(days=1)


class DamagedBlob(SquadError):
    """A blob that is missing a piece, or whose content cannot be unpacked."""


async def put(
    connection: Connection, file: IO[bytes], cuts: Sequence[int] = (), *, inline: bool = True
) -> Blob:
    """Stores the file in pieces. One begins at each cut, so that what follows is stored once, whatever comes before."""
    size = file.seek(0, 2)
    file.seek(0)
    if inline and size <= _INLINE_BYTES:
        return Blob(inline=zlib.compress(file.read(), 1))
    pieces = [
        await _put_piece(connection, file.read(min(PIECE_BYTES, end - at)))
        for start, end in pairwise([0, *cuts, size])
        for at in range(start, end, PIECE_BYTES)
    ]
    return Blob(pieces=tuple(pieces))


async def get(connection: Connection, blob: Blob, into: IO[bytes]) -> None:
    """Writes the blob's bytes into the file, and rewinds it."""
    into.write(_expand(blob.inline))
    for digest in blob.pieces:
        found = await connection.look(f"{_SHELF}/{digest}", with_input=True)
        data = _expand(found.raw_input.payloads[0].data) if found and found.raw_input else b""
        if hashlib.sha256(data).hexdigest() != digest:
            raise DamagedBlob(
                phrase(
                    "A piece of the step's files ({digest}) is damaged, or gone from the Temporal server."
                    " Retry the run.",
                    digest=digest[:12],
                )
            )
        into.write(data)
        if into.tell() > limits.BLOB_BYTES:
            raise too_large()
    into.seek(0)


async def put_named(connection: Connection, name: str, blob: Blob) -> bool:
    """Leaves the blob where another machine can look for it. False if the name is taken."""
    try:
        await connection.call(
            lambda client: client.start_activity(
                _SHELF,
                blob.encoded(),
                id=f"{_SHELF}/{name}",
                task_queue=_SHELF,
                schedule_to_close_timeout=_KEPT,
                id_reuse_policy=ActivityIDReusePolicy.REJECT_DUPLICATE,
            )
        )
    except ActivityAlreadyStartedError:
        return False
    return True


async def get_named(connection: Connection, name: str) -> Blob | None:
    found = await connection.look(f"{_SHELF}/{name}", with_input=True)
    return Blob.model_validate_json(found.raw_input.payloads[0].data) if found and found.raw_input else None


def too_large() -> SquadError:
    return SquadError(
        phrase(
            "The step's files are over the limit of {limit} MB or {count:,} files for a trip between"
            ' machines. Make them smaller, or give the role "task_queue": "local".',
            limit=limits.BLOB_BYTES // limits.MB,
            count=limits.BLOB_FILES,
        )
    )


async def _put_piece(connection: Connection, data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()
    name = f"{_SHELF}/{digest}"
    # One that is still open outlasts today by the namespace's retention; a closed one may go at any moment.
    if not ((found := await connection.look(name)) and found.status is ActivityExecutionStatus.RUNNING):
        packed = await asyncio.to_thread(zlib.compress, data, 1)
        await connection.call(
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


M = TypeVar("M", bound=Payload)
_MESSAGE = "message.json"
_APART_BYTES = 100_000
"""A file of this size gets pieces of its own."""


async def send(connection: Connection, message: Payload, root: str, paths: Iterable[str]) -> Blob:
    """Stores the message in an archive with these files and folders of `root`. What is absent is passed over."""
    with tempfile.SpooledTemporaryFile(limits.MB, dir=root) as file:
        cuts = await finish_even_if_cancelled(lambda: pack(file, message.encoded(), root, paths))
        return await blobs.put(connection, file, cuts)


async def receive(connection: Connection, blob: Blob, kind: type[M], into: str) -> M:
    """Unpacks a stored archive into an empty folder, and returns its message."""
    with tempfile.SpooledTemporaryFile(limits.MB, dir=into) as file:
        await blobs.get(connection, blob, file)
        await finish_even_if_cancelled(lambda: unpack(file, into))
    try:
        return kind.model_validate_json(Path(into, _MESSAGE).read_bytes(), context=STORED)
    except (FileNotFoundError, ValidationError) as error:
        raise blobs.DamagedBlob(
            phrase(
                "The coordinator and the worker do not understand each other."
                " Install the same version on both."
            )
        ) from error


def pack(file: IO[bytes], message: bytes, root: str, paths: Iterable[str]) -> list[int]:
    """Packs with no time or owner, so equal files give equal bytes. Returns where large files begin and end."""
    cuts: list[int] = []
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(_header(_MESSAGE, len(message), 0), io.BytesIO(message))
        for count, (name, found) in enumerate(_walk(root, paths)):
            start = file.tell()
            if count >= limits.BLOB_FILES or start + found.st_size > limits.BLOB_BYTES:
                raise blobs.too_large()
            if stat.S_ISDIR(found.st_mode):
                archive.addfile(_header(name, 0, found.st_mode))
                continue
            with io.BufferedReader(open_regular(f"{root}/{name}")) as source:
                archive.addfile(_header(name, found.st_size, found.st_mode), source)
            if found.st_size >= _APART_BYTES:
                cuts += [start, file.tell()]
    return cuts


def unpack(file: IO[bytes], into: str) -> None:
    room = limits.BLOB_BYTES
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for count, member in enumerate(archive):
                room -= member.size
                if count > limits.BLOB_FILES or room < 0:
                    raise blobs.too_large()
                _extract(archive, member, into)
    except (tarfile.TarError, FileExistsError, NotADirectoryError) as error:
        raise blobs.DamagedBlob(
            phrase("The archive of the step's files is damaged ({error}). Retry the run.", error=error)
        ) from error


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, into: str) -> None:
    """No link is ever made, so a name without `..` cannot lead out."""
    plain = "\0" not in member.name and {"", ".", ".."}.isdisjoint(member.name.split("/"))
    if not (plain and member.size >= 0 and (member.isdir() or member.isreg())):
        raise blobs.DamagedBlob(
            phrase(
                "The archive of the step's files holds {name!r}, which is not a plain file or folder inside"
                " it. Check who can reach the Temporal server.",
                name=member.name,
            )
        )
    path = Path(into, member.name)
    (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
    if source := archive.extractfile(member):
        with source, path.open("xb") as target:
            shutil.copyfileobj(source, target)
        path.chmod(0o700 if member.mode & stat.S_IXUSR else 0o600)


def _walk(root: str, paths: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    for name in paths:
        try:
            found = os.lstat(f"{root}/{name}")
        except FileNotFoundError:
            continue
        if stat.S_ISREG(found.st_mode):
            yield name, found
        elif stat.S_ISDIR(found.st_mode):
            yield name, found
            yield from _walk(root, [f"{name}/{each}" for each in sorted(os.listdir(f"{root}/{name}"))])


def _header(name: str, size: int, mode: int) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.size, header.mode = size, 0o600 | mode & stat.S_IXUSR
    header.type = tarfile.DIRTYPE if stat.S_ISDIR(mode) else tarfile.REGTYPE
    return header
