"""Finds the gates at which a step waits with its program alive, as an ACP agent's does. Such a run never rests."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from squad_core.model.endings import RunStatus
from squad_core.model.errors import SquadError
from squad_core.model.gates import Gate, GateKind
from squad_core.model.rows import StepStatus
from squad_core.squad import Squad

_LOOK_S = 0.25


async def live_gates(squad: Squad, run_id: str) -> AsyncIterator[Gate]:
    """Each once, as it opens. It never ends by itself."""
    seen = set()
    while True:
        await asyncio.sleep(_LOOK_S)
        with suppress(SquadError):
            for gate in await asyncio.to_thread(_open_now, squad, run_id):
                if gate.id not in seen:
                    seen.add(gate.id)
                    yield gate


def _open_now(squad: Squad, run_id: str) -> list[Gate]:
    summary = squad.summary(run_id)
    if not (summary and summary.status is RunStatus.RUNNING and GateKind.PERMISSION in summary.gates):
        return []
    run = squad.inspect(run_id)
    running = {step.id for step in run.steps if step.status is StepStatus.RUNNING}
    return [gate for gate in run.pending if gate.kind is GateKind.PERMISSION and gate.step in running]
