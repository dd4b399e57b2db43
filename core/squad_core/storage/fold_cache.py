"""The last few folds of long journals, from which the next reader in this process goes on."""

import math
import zlib
from typing import NamedTuple

from squad_core.model.state import RunState
from squad_core.storage.history import Observer, Reader
from squad_core.storage.journal import JOURNAL

_WORTH_KEEPING_BYTES = 64 * 1024
_KEPT = 4


class _Kept(NamedTuple):
    run_path: str
    state: RunState
    size: int
    crc: int


class Folds:
    """For any thread. A kept state is only ever copied, and only while its part of the journal is unchanged."""

    def __init__(self) -> None:
        self._kept: tuple[_Kept, ...] = ()

    def read(self, run_path: str) -> Reader:
        reader = self.follow(run_path, None, math.inf)
        self.keep(run_path, reader.state, reader.size)
        return reader

    def follow(self, run_path: str, observe: Observer | None, since: float) -> Reader:
        """`observe` sees at least the lines written since that time."""
        fitting = (each for each in self._kept if each.run_path == run_path and each.state.now < since)
        kept = max(fitting, key=lambda each: each.size, default=None)
        if kept and _crc(run_path, kept.size) == kept.crc:
            return Reader(run_path, observe, (kept.state.copy(), kept.size))
        if kept:
            self._kept = ()
        return Reader(run_path, observe)

    def keep(self, run_path: str, state: RunState, size: int) -> None:
        known = any((each.run_path, each.size) == (run_path, size) for each in self._kept)
        if size >= _WORTH_KEEPING_BYTES and not known and (crc := _crc(run_path, size)) is not None:
            self._kept = (*self._kept, _Kept(run_path, state.copy(), size, crc))[-_KEPT:]


def _crc(run_path: str, size: int) -> int | None:
    """Of the journal's first bytes. None if it has fewer, or cannot be read."""
    crc = 0
    try:
        with open(f"{run_path}/{JOURNAL}", "rb", buffering=0) as file:
            while size and (chunk := file.read(min(size, 1 << 20))):
                crc, size = zlib.crc32(chunk, crc), size - len(chunk)
    except OSError:
        return None
    return None if size else crc
