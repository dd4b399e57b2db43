"""The tasks of a run's steps: those at work, and those that were cut off and have yet to end."""

import asyncio
from collections.abc import Callable, Coroutine

Work = Coroutine[object, object, None]


class StepTasks:
    def __init__(self, one_ended: Callable[[], None]) -> None:
        self.working: dict[str, asyncio.Task[None]] = {}
        self.ending: dict[str, asyncio.Task[None]] = {}
        self._one_ended = one_ended
        self._loop = asyncio.get_running_loop()

    def start(self, step: str, work: Work) -> None:
        self.working[step] = self._loop.create_task(work)

    def cancel(self, step: str) -> None:
        if (task := self.working.pop(step, None)) and task.cancel():
            self._see_out(step, task)

    def wind_up(self, step: str, work: Work) -> None:
        """For work that follows a step's end. The run is held, and the step's next start waits, until it is done."""
        self._see_out(step, self._loop.create_task(work))

    def _see_out(self, step: str, task: asyncio.Task[None]) -> None:
        tasks = [task, *filter(None, [self.ending.get(step)])]

        async def wait() -> None:
            await asyncio.wait(tasks)
            if self.ending[step] is asyncio.current_task():
                del self.ending[step]
            self._one_ended()

        self.ending[step] = self._loop.create_task(wait())
