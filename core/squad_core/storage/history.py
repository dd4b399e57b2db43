"""A run's journal, folded: as it stands, as it grows, and as it was at any line. Long folds are cached."""

import math
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from squad_core.locales import phrase
from squad_core.model.entries import Record, RunEnded
from squad_core.model.errors import DamagedRun, NotFound, StorageError, cause_of
from squad_core.model.fold import fold
from squad_core.model.state import RunState
from squad_core.storage import journal
from squad_core.storage.journal import JOURNAL
from squad_core.storage.ownership import alive
from squad_core.storage.summary import read_summary

SNAPSHOT_LINES = 500
Observer = Callable[[RunState, Record], None]


class Reader:
    """Folds its own copy of a run's state. `observe` sees each record just after it is applied.

    It stops before an ending while the run's owner has yet to write the result's files.
    """

    state: RunState

    def __init__(
        self, run_path: str, observe: Observer | None = None, begun: tuple[RunState, int] | None = None
    ) -> None:
        """`begun` is a state to go on from, with its `size`."""
        self.path = run_path
        self.size = 0
        """The bytes of the journal that are folded."""
        self._observe = observe
        if begun:
            self.state, self.size = begun
        self._fold(self.state if begun else None)
        if not self.size:
            raise journal.damaged(run_path, 1, phrase("it is empty"))

    def refresh(self) -> bool:
        """Folds the new lines, and says whether there were any."""
        size = self.size
        self._fold(self.state)
        return self.size > size

    def _fold(self, state: RunState | None) -> None:
        for record, size in self._records(state.seq if state else 0):
            if RunEnded in map(type, record.entries) and self._result_is_pending(size):
                return
            try:
                self.state = state = fold(state, record)
            except (LookupError, DamagedRun) as error:
                raise journal.damaged(
                    self.path, record.seq, phrase("it does not fit the lines before it")
                ) from error
            self.size = size
            if self._observe:
                self._observe(state, record)

    def _result_is_pending(self, size: int) -> bool:
        """In this order, since an owner that has let go writes nothing more."""
        if not alive(self.path):
            return False
        summary = read_summary(self.path)
        return not summary or summary.journal_bytes < size

    def _records(self, seq: int) -> Iterator[tuple[Record, int]]:
        try:
            yield from journal.read(self.path, self.size, seq)
        except FileNotFoundError as error:
            raise NotFound(
                phrase("{path} has no journal. The run was deleted or moved.", path=self.path)
            ) from error
        except OSError as error:
            raise StorageError(
                phrase(
                    "Cannot read {filename}: {cause}.",
                    filename=error.filename or self.path,
                    cause=cause_of(error),
                )
            ) from error


class History(Reader):
    """A reader that also gives the state as it was at any earlier line."""

    def __init__(self, run_path: str, observe: Observer | None = None) -> None:
        self.records: list[Record] = []
        self._snapshots: list[RunState] = []
        self._also = observe
        super().__init__(run_path, self._keep)

    def at(self, seq: int) -> RunState:
        """A copy of the state just after line `seq`."""
        seq = min(max(seq, 1), len(self.records))
        state = self._snapshots[(seq - 1) // SNAPSHOT_LINES].copy()
        for record in self.records[state.seq : seq]:
            fold(state, record)
        return state

    def _keep(self, state: RunState, record: Record) -> None:
        self.records.append(record)
        if (record.seq - 1) % SNAPSHOT_LINES == 0:
            self._snapshots.append(state.copy())
        if self._also:
            self._also(state, record)


_WORTH_KEEPING_BYTES = 64 * 1024
_KEPT = 4


class _Kept(NamedTuple):
    run_path: str
    state: RunState
    size: int
    crc: int


class FoldCache:
    """The last few folds of long journals, for any thread. One is only ever copied, while its lines are unchanged."""

    def __init__(self) -> None:
        self._kept: tuple[_Kept, ...] = ()

    def read(self, run_path: str) -> Reader:
        reader = self.follow(run_path, None, math.inf)
        self.keep(run_path, reader.state, reader.size)
        return reader

    def follow(self, run_path: str, observe: Observer | None, since: float) -> Reader:
        """A reader of the run, whose `observe` sees at least the lines written since that time."""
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
    """The checksum of the journal's first bytes. None if it has fewer, or cannot be read."""
    crc = 0
    try:
        with open(f"{run_path}/{JOURNAL}", "rb", buffering=0) as file:
            while size and (chunk := file.read(min(size, 1 << 20))):
                crc, size = zlib.crc32(chunk, crc), size - len(chunk)
    except OSError:
        return None
    return None if size else crc
