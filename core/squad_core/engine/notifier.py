"""Tells the operator's `notify` command of each new gate and each ending."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pydantic_core import to_json

from squad_core.model.entries import Record
from squad_core.model.errors import SquadError
from squad_core.model.events import Data, happenings
from squad_core.model.state import RunState
from squad_core.model.text import excerpt
from squad_core.resources import Resources

if TYPE_CHECKING:
    from squad_core.processes.child import Capture

LOG = "notify.log"
_TYPES = frozenset({"human_input_required", "run_completed", "run_failed", "run_cancelled"})
_TIMEOUT_S = 10


class Notifier:
    """Only a run's owner tells, so nothing is told twice. A failing command never holds up a run."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._sending: set[asyncio.Task[None]] = set()
        self._at_once = asyncio.Semaphore(4)

    def tell(self, state: RunState, records: Sequence[Record]) -> None:
        with suppress(SquadError):
            self._resources.refresh_settings()
        for record in records if self._resources.settings.notify else ():
            for kind, data in happenings(state, record):
                if kind in _TYPES:
                    goal = excerpt(self._resources.redactor.text(state.goal), 500)
                    about: Data = {"ts": record.ts, "run_id": state.id, "goal": goal}
                    news = self._resources.redactor.value(about | {"type": kind, "data": data})
                    task = asyncio.create_task(self._send(to_json(news) + b"\n"))
                    self._sending.add(task)
                    task.add_done_callback(self._sending.discard)

    async def finish(self) -> None:
        await asyncio.gather(*self._sending)

    async def _send(self, news: bytes) -> None:
        from squad_core.processes.child import Capture

        said = Capture(500, self._resources.redactor.text)
        try:
            async with self._at_once, asyncio.timeout(_TIMEOUT_S):
                code = await self._run(news, said)
            problem = f"it exited {code}: {said.text().strip()}" if code else ""
        except TimeoutError:
            problem = f"it took over {_TIMEOUT_S} s"
        except (SquadError, OSError) as error:
            problem = str(error)
        if problem:
            with suppress(OSError), open(self._resources.data / LOG, "a", encoding="utf-8") as log:
                print(
                    time.strftime("%Y-%m-%d %H:%M:%S"),
                    "notify failed:",
                    self._resources.redactor.text(problem),
                    file=log,
                )

    async def _run(self, news: bytes, said: "Capture") -> int:
        from squad_core.processes import child
        from squad_core.processes.environment import without_secrets

        settings = self._resources.settings
        with TemporaryDirectory() as scratch:
            Path(scratch, "news").write_bytes(news)
            return await child.run(
                settings.notify,
                folder=self._resources.data,
                environment=without_secrets(settings.secrets),
                lock=Path(scratch, "lock"),
                stdin=Path(scratch, "news"),
                stdout=len,
                stderr=said,
            )
