"""When the operator last left the console, and what happened to runs since."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from squad_tui.watching.listing import Entry

VISIT = "console.json"


class News(NamedTuple):
    cut_off: list[Entry]
    asking: list[Entry]
    ended: list[Entry]


class Visits:
    def __init__(self, data: Path, clock: Callable[[], float]) -> None:
        self.paused: list[str] = []
        """The runs that this visit paused in order to quit."""
        self._path, self._clock, self._arrived = data / VISIT, clock, clock()
        self._left: float | None = None
        self._paused_before: set[str] = set()
        # Without the file there is no news, and nothing else depends on it.
        with suppress(OSError, ValueError, LookupError, TypeError):
            last = json.loads(self._path.read_bytes())
            self._left, self._paused_before = float(last["left"]), set(last["paused"])

    def news(self, entries: Iterable[Entry]) -> News:
        news = News([], [], [])
        for entry in sorted(entries, key=lambda entry: entry.updated, reverse=True):
            fresh = self._left is not None and self._left < entry.updated <= self._arrived
            if entry.status == "paused" and (entry.id in self._paused_before or entry.orphaned):
                # One that the operator has passed over before is not offered at every start.
                if fresh or self._left is None or entry.id in self._paused_before:
                    news.cut_off.append(entry)
            elif fresh and (entry.gates or entry.ended):
                (news.asking if entry.gates else news.ended).append(entry)
        return news

    def end(self, driving: Iterable[str] = ()) -> None:
        """If one of the runs still being driven is found paused next time, it was cut off."""
        from squad_core.files.disk import replace

        visit = {"left": self._clock(), "paused": [*self.paused, *driving]}
        with suppress(OSError):
            replace(str(self._path), json.dumps(visit).encode())
