"""A run's journal, folded: as it stands, as it grows, and as it was at any line."""

from collections.abc import Callable, Iterator

from squad_core.model.entries import Record
from squad_core.model.errors import DamagedRun, NotFound, StorageError
from squad_core.model.fold import fold
from squad_core.model.state import RunState
from squad_core.storage import journal

SNAPSHOT_LINES = 500
Observer = Callable[[RunState, Record], None]


class Reader:
    """Folds its own copy of a run's state. `observe` sees each record just after it is applied."""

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
            raise journal.damaged(run_path, 1, "it is empty")

    def refresh(self) -> bool:
        """Folds the new lines, and says whether there were any."""
        size = self.size
        self._fold(self.state)
        return self.size > size

    def _fold(self, state: RunState | None) -> None:
        for record, size in self._records(state.seq if state else 0):
            try:
                self.state = state = fold(state, record)
            except (LookupError, DamagedRun):
                raise journal.damaged(self.path, record.seq, "it does not fit the lines before it") from None
            self.size = size
            if self._observe:
                self._observe(state, record)

    def _records(self, seq: int) -> Iterator[tuple[Record, int]]:
        try:
            yield from journal.read(self.path, self.size, seq)
        except FileNotFoundError:
            raise NotFound(f"{self.path} has no journal. The run was deleted or moved.") from None
        except OSError as error:
            raise StorageError(f"Cannot read {error.filename or self.path}: {error.strerror}.") from None


class History(Reader):
    """A reader that can go back."""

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
