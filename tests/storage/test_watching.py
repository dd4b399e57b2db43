"""The file watcher, which rests on a private class of watchfiles."""

import asyncio

from squad_core.model.reports import EVERY_RUN
from squad_core.storage.directory import Directory
from squad_core.storage.watching import Watcher


async def test_a_change_is_reported_by_its_run_and_not_by_the_fallback_that_polls(tmp_path):
    reports = asyncio.Queue()
    watcher = Watcher(Directory(tmp_path), reports.put_nowait)
    try:
        async with asyncio.timeout(30):
            assert await reports.get() == {EVERY_RUN}
            (tmp_path / "live" / "some-run").touch()
            while "some-run" not in (report := await reports.get()):
                assert EVERY_RUN not in report
    finally:
        await watcher.stop()
