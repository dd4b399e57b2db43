"""When the operator last left the console, and what happened to runs since."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from squad_core.api.startup_reads import DataDirectory
from squad_tui.console.watching.listing import RunEntry


class News(NamedTuple):
    cut_off: list[RunEntry]
    asking: list[RunEntry]
    ended: list[RunEntry]


class Visits:
    """Remembers when the console was last left, to tell what has happened since."""

    def __init__(self, data: DataDirectory, clock: Callable[[], float]) -> None:
        self.paused: list[str] = []
        """The runs that this visit paused in order to quit."""
        self._data, self._clock, self._arrived = data, clock, clock()
        self._left, self._paused_before = data.last_visit()

    def news(self, entries: Iterable[RunEntry]) -> News:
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
        self._data.save_visit(self._clock(), [*self.paused, *driving])
