"""Moves through a run's history by its moments: the journal lines that change what a pane shows."""

import time
from bisect import bisect_right
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from textual.content import Content

from squad_core.api.reading import RunHistory
from squad_core.model import entries as e
from squad_core.model.fold import fold
from squad_core.model.state import RunState
from squad_tui import figures
from squad_tui.panes.looks import dotted, step_label
from squad_tui.safe import safe
from squad_tui.words import gate_name

_UNSEEN = (e.TimerSet, e.TimerFired, e.UsageSpent, e.Leased, e.StepCleared, e.Granted)
_LEAPS, _LEAST_LEAP = 10, 3
_NEAR = 40
_OF_STEPS: dict[type, str] = {
    e.StepAccepted: "finished",
    e.StepFailed: "failed",
    e.StepBroke: "broke off",
    e.StepInterrupted: "was cut off",
    e.StepRearmed: "goes again",
    e.StepDelivered: "delivered",
    e.StepStarted: "started",
}
_OF_RUNS: dict[type, str] = {
    e.RunCreated: "the run began",
    e.Forked: "it was forked",
    e.RunPaused: "paused",
    e.RunResumed: "resumed",
    e.RunReopened: "retried",
    e.PlanAdopted: "the plan was adopted",
    e.FieldSet: "a field was set",
    e.Posted: "a message was sent",
}


class Move(Enum):
    FIRST = "first"
    LEAP_BACK = "leap_back"
    BACK = "back"
    ON = "on"
    LEAP_ON = "leap_on"


class Moment(NamedTuple):
    state: RunState
    number: int
    of: int
    what: str


class Replay:
    """One thread at a time may use it."""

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
        told = dict.fromkeys(
            filter(None, (_tell(state, each) for each in records[state.seq - 1].entries[:50]))
        )
        return Moment(state, number, len(lines), ", ".join(list(told)[:3]))

    def _at(self, line: int) -> RunState:
        """Single moves fold on from a state just before them, which is nearer than the history's own."""
        if not (self._base and 0 <= line - self._base.seq <= 2 * _NEAR):
            self._base = self._history.at(line - _NEAR)
        state = self._base.copy()
        for record in self._history.records[state.seq : line]:
            fold(state, record)
        return state


def banner(moment: Moment) -> Content:
    state = moment.state
    when = time.strftime("%b %d %H:%M:%S", time.localtime(state.now))
    return Content.assemble(
        (" ◀ THE PAST ", "bold reverse $accent"),
        " ",
        dotted(
            safe(f"{moment.number:,} of {moment.of:,}", "bold"),
            when,
            f"{figures.duration(max(state.now - state.started, 0))} in",
            safe(moment.what, one_line=True),
        ),
    )


def _shows_nothing(record: e.Record) -> bool:
    return all(isinstance(entry, _UNSEEN) for entry in record.entries)


def _tell(state: RunState, entry: e.Entry) -> str:
    if isinstance(entry, e.GateOpened):
        return f"a gate opened ({gate_name(entry.gate.kind)})"
    if isinstance(entry, e.GateDecided):
        return f"decided: {entry.decision.summary[:60]}"
    if isinstance(entry, e.RunEnded):
        return f"the run ended ({state.status})"
    if isinstance(entry, e.StepEntry) and type(entry) in _OF_STEPS:
        row = state.steps[entry.step]
        accepted = isinstance(entry, e.StepDelivered) and row.result
        return f"{step_label(row)} {'finished' if accepted else _OF_STEPS[type(entry)]}"
    return _OF_RUNS.get(type(entry), "")
