"""The events of the run on screen, noted while its journal is folded and put into words when a pane asks."""

from bisect import bisect_right
from threading import Lock
from typing import NamedTuple

from squad_core.model.entries import Record
from squad_core.model.state import RunState
from squad_core.storage.event_feed import Feed

_TOLD = (
    "step",
    "role",
    "phase",
    "kind",
    "status",
    "choice",
    "goal",
    "question",
    "answer",
    "reason",
    "path",
    "text",
)


class Event(NamedTuple):
    ts: float
    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


class EventLog:
    """One thread may observe while others ask."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._lock = feed, Lock()
        self._events: list[Event] = []
        self._lines: list[int] = []
        """The journal line of each event."""

    def observe(self, state: RunState, record: Record) -> None:
        with self._lock:
            self._feed.observe(state, record)
            self._lines += [record.seq] * (self._feed.count - len(self._lines))

    def up_to(self, line: int) -> list[Event]:
        with self._lock:
            for event in self._feed.take_json():
                text = " · ".join(str(value) for name in _TOLD if (value := event["data"].get(name)))
                self._events.append(Event(event["ts"], event["type"], text))
            return self._events[: bisect_right(self._lines, line)]
