"""What the list's summaries do not tell of other runs: their open gates, and when they last gave output."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from squad_core.model.gates import Gate, Severity
from squad_core.model.state import RunState
from squad_core.storage.history import Reader
from squad_core.storage.step_log import LOG


class Waiting(NamedTuple):
    run_id: str
    gate: Gate
    opened: float


class Folds:
    """Keeps a fold of each run that it was last asked about. One thread at a time may use it."""

    def __init__(self, data: Path) -> None:
        self._runs = data / "runs"
        self._readers: dict[str, Reader] = {}

    def inbox(self, run_ids: Iterable[str]) -> list[Waiting]:
        """First the gates that only a person can settle, and of those the oldest."""
        gates = [
            Waiting(run_id, gate, state.gates[gate.id].opened)
            for run_id, state in self._states(run_ids)
            for gate in state.open_gates.values()
        ]
        return sorted(gates, key=lambda each: (each.gate.severity is Severity.ATTENTION, each.opened))

    def last_outputs(self, run_ids: Iterable[str]) -> dict[str, float]:
        """Live text is not journaled, so the logs of the steps at work are asked too."""
        moments = {}
        for run_id, state in self._states(run_ids):
            moments[run_id] = state.now
            for step in state.steps.running:
                with suppress(OSError):
                    written = os.lstat(self._runs / run_id / state.steps[step].folder / LOG).st_mtime
                    moments[run_id] = max(moments[run_id], written)
        return moments

    def _states(self, run_ids: Iterable[str]) -> Iterator[tuple[str, RunState]]:
        before, self._readers = self._readers, {}
        for run_id in run_ids:
            # The list itself says that a run is damaged or gone.
            with suppress(Exception):
                reader = before.get(run_id) or Reader(str(self._runs / run_id))
                reader.refresh()
                self._readers[run_id] = reader
        return ((run_id, reader.state) for run_id, reader in self._readers.items())
