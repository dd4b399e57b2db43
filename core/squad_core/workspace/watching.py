"""The one file watcher of a process, which says which runs changed."""

import asyncio
import os
import threading
from collections.abc import Callable

from squad_core.workspace.directory import Directory
from squad_core.workspace.location import THEMES

EVERY_RUN = ""
"""Reported once the watcher is in place, since it may have missed anything before that."""
A_THEME = ".themes"
"""Reported for a change to one of the console's theme files. No run's id starts with a dot."""


class Watcher:
    def __init__(self, directory: Directory, changed: Callable[[set[str]], None]) -> None:
        self._directory = directory
        self._changed = changed
        self._loop = asyncio.get_running_loop()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="squad-watcher", daemon=True)
        self._thread.start()

    async def stop(self) -> None:
        self._stop.set()
        await asyncio.to_thread(self._thread.join)

    def _watch(self) -> None:
        try:
            self._follow()
        except (OSError, RuntimeError):
            # The system has no watches left to give. Commands must still arrive, so look regularly.
            while not self._stop.wait(0.2):
                self._report({EVERY_RUN})

    def _follow(self) -> None:
        from watchfiles import watch

        missed = {EVERY_RUN}
        themes = f"{self._directory.root}/{THEMES}"
        for changes in watch(
            self._directory.live,
            self._directory.runs,
            *filter(os.path.isdir, [themes]),
            watch_filter=None,
            step=25,
            debounce=25,
            recursive=False,
            stop_event=self._stop,
            rust_timeout=250,
            yield_on_timeout=True,
        ):
            named = (os.path.split(path) for _, path in changes)
            if run_ids := missed | {A_THEME if folder == themes else name for folder, name in named}:
                self._report(run_ids)
            missed = set()

    def _report(self, run_ids: set[str]) -> None:
        try:
            self._loop.call_soon_threadsafe(self._changed, run_ids)
        except RuntimeError:
            self._stop.set()
