"""A message and some of a run's files as one archive. Only folders and regular files go in or come out."""

import io
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TypeVar

from pydantic import ValidationError

from squad_core.backends.temporal import blobs
from squad_core.backends.temporal.connection import Link
from squad_core.backends.temporal.messages import Message, Parcel
from squad_core.files.disk import open_regular
from squad_core.model import limits
from squad_core.model.contract import STORED
from squad_core.processes.threads import finish_even_if_cancelled

M = TypeVar("M", bound=Message)
_MESSAGE = "message.json"
_APART_BYTES = 100_000
"""A file of this size gets pieces of its own."""


async def send(link: Link, message: Message, root: str, paths: Iterable[str]) -> Parcel:
    """`paths` are relative to `root`. A folder brings all that is in it, and what is absent is passed over."""
    with tempfile.SpooledTemporaryFile(limits.MB, dir=root) as file:
        cuts = await finish_even_if_cancelled(lambda: pack(file, message.encoded(), root, paths))
        return await blobs.put(link, file, cuts)


async def receive(link: Link, parcel: Parcel, kind: type[M], into: str) -> M:
    """`into` is an empty folder."""
    with tempfile.SpooledTemporaryFile(limits.MB, dir=into) as file:
        await blobs.get(link, parcel, file)
        await finish_even_if_cancelled(lambda: unpack(file, into))
    try:
        return kind.model_validate_json(Path(into, _MESSAGE).read_bytes(), context=STORED)
    except (FileNotFoundError, ValidationError):
        raise blobs.Spoiled(
            "The coordinator and the worker do not understand each other. Install the same version on both."
        ) from None


def pack(file: IO[bytes], message: bytes, root: str, paths: Iterable[str]) -> list[int]:
    """Returns where large files begin and end. No time or owner is kept, so equal files give equal bytes."""
    cuts: list[int] = []
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(_header(_MESSAGE, len(message), 0), io.BytesIO(message))
        for count, (name, found) in enumerate(_walk(root, paths)):
            start = file.tell()
            if count >= limits.PARCEL_FILES or start + found.st_size > limits.PARCEL_BYTES:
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
    room = limits.PARCEL_BYTES
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for count, member in enumerate(archive):
                room -= member.size
                if count > limits.PARCEL_FILES or room < 0:
                    raise blobs.too_large()
                _extract(archive, member, into)
    except (tarfile.TarError, FileExistsError, NotADirectoryError) as error:
        raise blobs.Spoiled(f"The archive of the step's files is damaged ({error}). Retry the run.") from None


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, into: str) -> None:
    """No link is ever made, so a name without `..` cannot lead out."""
    plain = "\0" not in member.name and {"", ".", ".."}.isdisjoint(member.name.split("/"))
    if not (plain and member.size >= 0 and (member.isdir() or member.isreg())):
        raise blobs.Spoiled(
            f"The archive of the step's files holds {member.name!r}, which is not a plain file or folder inside"
            " it. Check who can reach the Temporal server."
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
