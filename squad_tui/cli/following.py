"""Prints a run's progress until it waits or ends."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from squad_core.model.errors import SquadError
from squad_core.model.reports import EVERY_RUN, Run, run_of
from squad_tui.cli.printer import Printer
from squad_tui.cli.progress import ProgressPrinter

if TYPE_CHECKING:
    from squad_core import Squad
    from squad_tui.cli.asking import Asker

_QUICK_S = 0.03
"""A run that stops this soon never pays for a file watcher."""
_LOOK_S = 1
"""A killed owner tells nobody, so its death is only seen by looking."""


async def follow(
    squad: "Squad", run_id: str, out: Printer, since: float = 0, asker: "Asker | None" = None
) -> Run:
    """Prints the events since a time. With an asker, a gate is a stop only once the input has ended."""
    # Waiting for a run that is at rest already would fold its journal once more.
    if squad.is_driven(run_id):
        with suppress(TimeoutError):
            async with asyncio.timeout(_QUICK_S):
                await squad.wait(run_id)
    feed, changed, progress = squad.feed(), asyncio.Event(), ProgressPrinter(out)
    # Gates come from the state. Those in events are redacted, and an approval must see the real command.
    reader = squad.reader(
        run_id, lambda state, record: feed.observe(state, record) if record.ts >= since else None, since
    )
    listening: asyncio.Task[None] | None = None
    try:
        while True:
            changed.clear()
            was_driven = squad.is_driven(run_id)
            reader.refresh()
            for event in feed.take():
                progress.print(event)
            if why := squad.stopped(run_id):
                raise SquadError(why)
            if asker:
                asker.track({} if reader.state.pause else reader.state.open_gates)
                if await asker.hear(run_id):
                    continue
            if not (was_driven or squad.is_driven(run_id) or (asker and asker.gate)):
                if reader.refresh():
                    continue
                return run_of(reader.state, squad.folder(run_id), alive=False)
            listening = listening or asyncio.create_task(_listen(squad, run_id, changed))
            if asker and asker.gate:
                asker.lines.listen(changed.set)
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_S):
                    await changed.wait()
            if asker:
                asker.lines.stop_listening()
    finally:
        if listening:
            listening.cancel()
        if asker:
            asker.lines.stop_listening()
            asker.give_up()


async def _listen(squad: "Squad", run_id: str, changed: asyncio.Event) -> None:
    changed.set()
    async for run_ids in squad.changes():
        if run_ids & {run_id, EVERY_RUN}:
            changed.set()
