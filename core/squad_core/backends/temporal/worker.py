"""A worker: takes steps from one task queue, and does each in a scratch folder of its own."""

import asyncio
import fcntl
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from pathlib import Path

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from squad_core.backends.contract import Backend
from squad_core.backends.temporal.activity import BEAT_S, StepActivity
from squad_core.backends.temporal.connection import Connection
from squad_core.backends.temporal.payloads import ACTIVITY, UNUSABLE, Blob
from squad_core.config.location import CONFIG
from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput, SquadError
from squad_core.model.settings import Settings
from squad_core.processes.threads import finish_even_if_cancelled

_SCRATCH = "scratch"
"""In the data directory, at the depth of `runs`: the sandbox finds what to hide from a run's path."""
_GRACE = timedelta(days=1)
_QUIET = ApplicationErrorCategory.BENIGN
"""The SDK prints a traceback for any other failure."""


async def work(
    data: Path,
    settings: Callable[[], Settings],
    backend: Callable[[str], Backend],
    queue: str,
    slots: int,
    say: Callable[[str], None],
) -> None:
    """Runs until it is cancelled, and then lets its steps finish. A second cancellation cuts them off."""
    if not (temporal := settings().temporal):
        raise InvalidInput(
            phrase(
                '{data} names no Temporal server. Add a [temporal] table, with address = "HOST:7233".',
                data=data / CONFIG,
            )
        )
    connection, running = Connection(temporal, say), set[asyncio.Task[object]]()

    @activity.defn(name=ACTIVITY)
    async def step(inputs: bytes) -> bytes:
        name, task = activity.info().activity_id, asyncio.current_task()
        assert task
        running.add(task)
        task.add_done_callback(running.discard)
        say(phrase("Started {name}.", name=name))
        try:
            async with _scratch(data) as root:
                done = await StepActivity(connection, settings(), backend, data, root).run(
                    Blob.model_validate_json(inputs)
                )
        except (SquadError, OSError) as error:
            say(phrase("Gave up {name}: {error}", name=name, error=error))
            # A cause would be stored in the Temporal server, with any key that it quotes.
            raise ApplicationError(str(error), type=UNUSABLE, category=_QUIET) from None
        except asyncio.CancelledError as error:
            say(phrase("Cut off {name}.", name=name))
            if activity.is_cancelled():
                raise
            raise ApplicationError("it was interrupted", category=_QUIET) from error
        say(phrase("Finished {name}.", name=name))
        return done.encoded()

    _sweep(data)
    worker = Worker(
        await connection.client(),
        task_queue=queue or temporal.task_queue,
        activities=[step],
        max_concurrent_activities=slots,
        max_heartbeat_throttle_interval=timedelta(seconds=BEAT_S),
        graceful_shutdown_timeout=_GRACE,
    )
    polling = asyncio.create_task(worker.run())
    say(
        phrase(
            "Taking steps from {queue} at {address}, {slots} at a time.",
            queue=worker.task_queue,
            address=temporal.address,
            slots=slots,
        )
    )
    try:
        await asyncio.wait([polling])
        raise SquadError(
            phrase(
                "The worker stopped: {exception}. Check the Temporal server, then start it again.",
                exception=polling.exception(),
            )
        )
    except asyncio.CancelledError:
        if running:
            say(phrase("Finishing the running steps. Interrupt again to cut them off."))
        stopping = asyncio.create_task(worker.shutdown())
        try:
            await asyncio.wait([stopping])
        finally:
            for task in running:
                task.cancel()
            await stopping
        raise


@asynccontextmanager
async def _scratch(data: Path) -> AsyncIterator[str]:
    """Locked while it is in use, since several workers may have one data directory."""
    folder = tempfile.TemporaryDirectory(dir=data / _SCRATCH, ignore_cleanup_errors=True)
    held = os.open(folder.name, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield folder.name
    finally:
        try:
            await finish_even_if_cancelled(folder.cleanup)
        finally:
            os.close(held)


def _sweep(data: Path) -> None:
    """Removes what killed workers left. An empty folder may be one that is about to be locked."""
    (data / _SCRATCH).mkdir(mode=0o700, exist_ok=True)
    for folder in (data / _SCRATCH).iterdir():
        with suppress(OSError):
            held = os.open(folder, os.O_RDONLY)
            try:
                if os.listdir(folder):
                    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
            finally:
                os.close(held)
