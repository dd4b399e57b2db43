"""The one file watcher of a process, which says which runs changed."""

import asyncio
import os
import threading
from collections.abc import Callable

from squad_core.config.location import THEMES
from squad_core.model.reports import A_THEME, EVERY_RUN
from squad_core.storage.directory import Directory

_BUSY_MS, _IDLE_MS = 25, 50
"""How often it looks while some run has an owner, and while none has. A change takes two looks to report."""


class Watcher:
    """Watches a data directory in a thread, and passes the ids of changed runs to the event loop."""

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
        # The public `watchfiles.watch` keeps one pace for good, and does not say when its watches are in place.
        from watchfiles._rust_notify import RustNotify

        live, themes = self._directory.live, f"{self._directory.root}/{THEMES}"
        folders = [live, self._directory.runs, *filter(os.path.isdir, [themes])]
        with RustNotify(
            folders,
            False,
            force_polling=False,
            poll_delay_ms=0,
            recursive=False,
            ignore_permission_denied=False,
        ) as notify:
            self._report({EVERY_RUN})
            while True:
                pace = _BUSY_MS if os.listdir(live) else _IDLE_MS
                if isinstance(changes := notify.watch(_BUSY_MS, pace, 0, self._stop), str):
                    return
                named = (os.path.split(path) for _, path in changes)
                self._report({A_THEME if folder == themes else name for folder, name in named})

    def _report(self, run_ids: set[str]) -> None:
        try:
            self._loop.call_soon_threadsafe(self._changed, run_ids)
        except RuntimeError:
            self._stop.set()
