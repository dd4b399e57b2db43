"""The console's own fold of the run on screen."""

import gc
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from squad_core.api.reading import RunFiles, RunHistory
from squad_core.model.endings import RunStatus
from squad_core.model.errors import NotFound
from squad_core.model.reports import PROCESS_GONE
from squad_core.model.rows import Phase, StepRow
from squad_core.model.state import RunState
from squad_tui.watching.replay import Moment, Move, Replay

if TYPE_CHECKING:
    from squad_core.squad import Squad

_LONG_JOURNAL = 2000


class Present(NamedTuple):
    """A run as `Follower` last read it."""

    files: RunFiles
    state: RunState
    halted: str
    past: Moment | None
    history: RunHistory


class Lost(NamedTuple):
    """Why a run can no longer be read."""

    trouble: str
    reason: str


class Follower:
    """Reads the run on screen, in the present or the past. One thread at a time may use it."""

    def __init__(self, squad: "Squad", run_id: str) -> None:
        self.run_id = run_id
        self._history: RunHistory | None = None
        self._squad = squad
        self._files = squad.files(run_id)
        self._state: RunState | None = None
        self._replay: Replay | None = None

    def read(self, past: Moment | None = None, moves: Sequence[Move] = ()) -> Present | Lost:
        """`moves` go from `past`, or else from the present."""
        try:
            return self._read(past, moves)
        except Exception as error:
            # Whatever one run's files do to the fold, the console and the other runs go on.
            gone = isinstance(error, NotFound) and not self._files.exists()
            self._history = self._state = self._replay = None
            if gone:
                return Lost("deleted", "Its folder is no longer in the data directory.")
            return Lost("damaged", str(error).replace(f"{self._squad.data}/", ""))

    def _read(self, past: Moment | None, moves: Sequence[Move]) -> Present:
        # Asked before and after, so that a run which starts or ends meanwhile is not taken for abandoned.
        driven = self._squad.is_driven(self.run_id)
        if not self._history:
            self._files = self._squad.files(self._squad.resolve(self.run_id))
            self._history = self._open()
        if self._history.refresh() or not self._state:
            self._state = self._history.state.copy()
        state = self._state
        expected = state.status is RunStatus.RUNNING or state.steps.running
        halted = expected and not driven and not self._squad.is_driven(self.run_id)
        reason = self._squad.stopped(self.run_id) or (PROCESS_GONE if halted else "")
        if past or moves:
            self._replay = self._replay or Replay(self._history)
            past = self._replay.move(past, moves)
        return Present(self._files, state, reason, past, self._history)

    def _open(self) -> RunHistory:
        """A fold makes no cycles, so collections that look through a long one only cost time."""
        gc.disable()
        try:
            history = self._files.history()
            if len(history.records) > _LONG_JOURNAL:
                gc.freeze()
        finally:
            gc.enable()
        return history


def step_to_watch(state: RunState, current: str | None) -> str | None:
    """Where the action is. A step that still works keeps the operator's eye."""
    if current in state.steps.running:
        return current
    return next((row.id for row in _candidates(state)), None)


def _candidates(state: RunState) -> Iterator[StepRow]:
    running = (state.steps[step] for step in state.steps.running)
    yield from sorted(running, key=lambda row: row.backstage)[:1]
    yield from (state.steps[gate.step] for gate in state.open_gates.values() if gate.step)
    rows = state.steps.shown()
    yield from (row for row in rows if row.phase is Phase.FAILED and row.spec.critical)
    if rows:
        yield max(rows, key=lambda row: row.started_seq)
