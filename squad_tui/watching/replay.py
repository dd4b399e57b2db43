"""Moves through a run's history by its moments: the journal lines that change what a pane shows."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from squad_core.api.reading import RunHistory
from squad_core.model import entries as e
from squad_core.model.fold import fold
from squad_core.model.state import RunState

_UNSEEN = (e.TimerSet, e.TimerFired, e.UsageSpent, e.Leased, e.StepCleared, e.Granted)
_LEAPS, _LEAST_LEAP = 10, 3
_NEAR = 40


class Move(Enum):
    FIRST = "first"
    LEAP_BACK = "leap_back"
    BACK = "back"
    ON = "on"
    LEAP_ON = "leap_on"


class Moment(NamedTuple):
    """A run's state in the past, and its place among the run's moments."""

    state: RunState
    number: int
    of: int
    entries: Sequence[e.Entry]
    """The first entries of the journal line that made this state."""


class Replay:
    """Moves between the moments of one run. One thread at a time may use it."""

    def __init__(self, history: RunHistory) -> None:
        self._history = history
        self._lines: list[int] = []
        self._read = 0
        self._base: RunState | None = None

    def move(self, start: Moment | None, moves: Iterable[Move]) -> Moment | None:
        """None is the present, which the last moment is too."""
        records, lines = self._history.records, self._lines
        lines += [each.seq for each in records[self._read :] if not _shows_nothing(each)]
        self._read = len(records)
        number = bisect_right(lines, start.state.seq) if start else len(lines)
        leap = max(len(lines) // _LEAPS, _LEAST_LEAP)
        by = {Move.FIRST: -len(lines), Move.LEAP_BACK: -leap, Move.BACK: -1, Move.ON: 1, Move.LEAP_ON: leap}
        for move in moves:
            number = min(max(number + by[move], 1), len(lines))
        if number == len(lines):
            return None
        if start and number == start.number:
            return start._replace(of=len(lines))
        state = self._at(lines[number - 1])
        return Moment(state, number, len(lines), records[state.seq - 1].entries[:50])

    def _at(self, line: int) -> RunState:
        """Single moves fold on from a state just before them, which is nearer than the history's own."""
        if not (self._base and 0 <= line - self._base.seq <= 2 * _NEAR):
            self._base = self._history.at(line - _NEAR)
        state = self._base.copy()
        for record in self._history.records[state.seq : line]:
            fold(state, record)
        return state


def _shows_nothing(record: e.Record) -> bool:
    return all(isinstance(entry, _UNSEEN) for entry in record.entries)
