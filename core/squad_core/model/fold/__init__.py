"""The one fold. Driving, resuming, watching and replaying all get their state from it."""

from squad_core.locales import phrase
from squad_core.model import entries as e
from squad_core.model.entries import Entry, Record
from squad_core.model.errors import DamagedRun
from squad_core.model.fold import boards, gates, operator, runs, steps
from squad_core.model.fold.shared import FOLDS
from squad_core.model.state import Budgeted, RunState

# Importing those modules is what fills the table.
__all__ = ["apply", "begin", "boards", "fold", "gates", "operator", "runs", "steps"]


def fold(state: RunState | None, record: Record) -> RunState:
    """Applies a record in place. The first record makes the state."""
    if state is None:
        created = record.entries[0]
        if not isinstance(created, e.RunCreated):
            raise DamagedRun(phrase("the first line does not create a run"))
        state = RunState(created, record.ts)
    begin(state, record.seq, record.ts, record.command)
    for entry in record.entries:
        apply(state, entry)
    return state


def begin(state: RunState, seq: int, ts: float, command: str) -> None:
    state.seq, state.now = seq, ts
    if seq == 1:
        state.started = state.born = ts
        state.budgeted = Budgeted(ts)
    if command:
        state.commands.add(command)


def apply(state: RunState, entry: Entry) -> None:
    FOLDS[type(entry)](state, entry)
