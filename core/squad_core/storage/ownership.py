"""One writer a run: its lock, and the separate sign of life that others may probe."""

import fcntl
import os
from contextlib import suppress

from squad_core.config.location import require_writable
from squad_core.files.disk import remove
from squad_core.locales import phrase
from squad_core.model.errors import NotFound
from squad_core.storage.directory import Directory, sign_of

LOCK = "lock"


class Ownership:
    """A run's lock. Only its holder appends to the journal or writes the views."""

    def __init__(self, directory: Directory, run_id: str, lock: int) -> None:
        self.run_id = run_id
        self.path = directory.path(run_id)
        self._lock = lock
        self._sign_path = sign_of(self.path)
        self._sign: int | None = None

    @classmethod
    def take(cls, directory: Directory, run_id: str) -> "Ownership | None":
        require_writable(directory.root)
        try:
            lock = os.open(f"{directory.path(run_id)}/{LOCK}", os.O_RDWR | os.O_CREAT, 0o600)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise NotFound(phrase("Run {run_id} was deleted.", run_id=run_id)) from error
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            return None
        return cls(directory, run_id, lock)

    def mark_alive(self) -> None:
        self._sign = os.open(self._sign_path, os.O_RDWR | os.O_CREAT, 0o600)
        # Waits only for a probe, which holds it for an instant.
        fcntl.flock(self._sign, fcntl.LOCK_EX)

    def pulse(self) -> None:
        """Tells every watcher that the run changed."""
        if self._sign is not None:
            os.utime(self._sign)

    def release(self) -> None:
        remove(self._sign_path)
        if self._sign is not None:
            os.close(self._sign)
        os.close(self._lock)


def alive(run_path: str) -> bool:
    """Whether a process drives the run. Probing the real lock would turn its next owner away."""
    try:
        sign = os.open(sign_of(run_path), os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(sign, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(sign)
    return False


def notify_owner(directory: Directory, run_id: str) -> None:
    """Tells the run's owner, through its watcher, that a command has come."""
    with suppress(FileNotFoundError):
        os.utime(sign_of(directory.path(run_id)))
