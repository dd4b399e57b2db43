"""Starts one run for a message, however often a caller that missed the reply sends it."""

import asyncio

from fastapi.concurrency import run_in_threadpool

from squad_core.model.plans import RunRequest
from squad_core.squad import Squad


class Starts:
    def __init__(self, squad: Squad) -> None:
        self._squad = squad
        self._turn = asyncio.Lock()
        self._messages: dict[str, str] = {}
        """What started each run, by its id. Only runs that are new since the last look are read."""

    async def run_for(self, request: RunRequest) -> str:
        async with self._turn:
            earlier = await run_in_threadpool(self._find, request.a2a_message)
            return earlier or await self._squad.launch(request)

    def _find(self, message: str) -> str | None:
        for run_id in self._squad.run_ids():
            if run_id not in self._messages and (summary := self._squad.summary(run_id)):
                self._messages[run_id] = summary.a2a_message
            if self._messages.get(run_id) == message:
                return run_id
        return None
