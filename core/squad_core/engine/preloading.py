"""Loads what every ending needs while a process's first steps are at work, so that nobody waits for it."""

from collections.abc import Callable
from functools import partial

from squad_core.engine.recorder import Timers
from squad_core.model import entries as e
from squad_core.model import reports as r
from squad_core.model.endings import CheckRound, Ending, Part
from squad_core.model.gates import Gate
from squad_core.model.outcomes import CheckResult, Delivery
from squad_core.model.plugins import imported
from squad_core.model.steps import PURPOSES, Purpose

_FIRST_S, _PAUSE_S = 0.03, 0.01
"""By the first, a new run's steps have begun. The pauses keep any of them from waiting long for the loop."""
_CONTRACTS = (
    *(Delivery, Part, Ending, CheckResult, CheckRound, e.RunConcluded, e.Checked, e.RunEnded),
    *(r.HashedFile, r.JournalHash, r.CheckReport, r.Quality, r.Manifest, Gate, r.Run),
)
_left: list[Callable[[], object]] = [
    *(each.model_rebuild for each in _CONTRACTS),
    partial(imported, PURPOSES[Purpose.CHECK].backend),
]


def begin(timers: Timers, delay: float = _FIRST_S) -> None:
    def load_one() -> None:
        if _left:
            _left.pop(0)()
            begin(timers, _PAUSE_S)

    if _left:
        timers.set("preload", delay, load_one)
