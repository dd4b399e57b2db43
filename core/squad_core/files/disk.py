"""The few ways in which the workspace touches a file."""

import os
import shutil
import stat
import sys
import threading
from contextlib import suppress
from io import FileIO

from squad_core.locales import phrase
from squad_core.model.errors import DiskFull, InvalidInput

_LEAST_ROOM_BYTES = 256 * 1024

if sys.platform == "linux":
    sync_data = os.fdatasync
else:
    sync_data = os.fsync


def write_all(fd: int, data: bytes) -> None:
    written = os.write(fd, data)
    while written < len(data):
        written += os.write(fd, data[written:])


def create(path: str, data: bytes, mode: int = 0o600) -> None:
    """Writes a new file. Raises FileExistsError if anything, a link included, has that name."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        write_all(fd, data)
    except OSError:
        # A part would pass for the whole.
        os.unlink(path)
        raise
    finally:
        os.close(fd)


def create_once(path: str, data: bytes) -> None:
    """Creates the file unless it exists. Of processes that race, one wins, and none reads a part."""
    if os.path.exists(path):
        return
    draft = f"{path}.{os.urandom(8).hex()}.tmp"
    try:
        create(draft, data)
        sync_file(draft)
        os.link(draft, path)
    except FileExistsError:
        return
    finally:
        remove(draft)
    sync_file(os.path.dirname(path))


def replace(path: str, data: bytes, sync: bool = False) -> None:
    """Replaces a file atomically: readers see the old one or the new one, never a part."""
    draft = f"{path}.{os.getpid()}-{threading.get_native_id()}.tmp"
    try:
        create(draft, data)
        if sync:
            sync_file(draft)
        os.replace(draft, path)
    except OSError:
        remove(draft)
        raise


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def remove_tree(path: str) -> None:
    """Removes a folder, even with read-only folders in it, such as some package caches leave."""
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):
        for parent, folders, _ in os.walk(path):
            for folder in (f"{parent}/{name}" for name in folders):
                if not os.path.islink(folder):
                    os.chmod(folder, 0o700)
        shutil.rmtree(path)


def is_executable(path: str | os.PathLike[str]) -> bool:
    return bool(os.lstat(path).st_mode & stat.S_IXUSR)


def make_executable(path: str | os.PathLike[str]) -> None:
    os.chmod(path, os.stat(path).st_mode | stat.S_IXUSR)


def sync_file(path: str) -> None:
    """Syncs a file, or a folder's list of names."""
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


def open_regular(path: str | os.PathLike[str]) -> FileIO:
    """Opens a file that a step may have made. It follows no link, and never blocks on a pipe."""
    if not stat.S_ISREG(os.lstat(path).st_mode):
        raise InvalidInput(
            phrase(
                "{path} is a link, folder or pipe. Write it as a regular file.", path=os.path.basename(path)
            )
        )
    return FileIO(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))


def require_room(path: str) -> None:
    """Raises DiskFull if the disk is full, where a program's failure says nothing about its work."""
    space = os.statvfs(path)
    if space.f_blocks and space.f_bavail * space.f_frsize < _LEAST_ROOM_BYTES:
        raise DiskFull(phrase("No space is left on the disk that holds {path}. Free some.", path=path))
