"""Numbers and redacts a run's public events."""

from typing import TypedDict, cast

from squad_core.model.entries import Record
from squad_core.model.events import Data, happenings
from squad_core.model.reports import Event
from squad_core.model.state import RunState
from squad_core.secrets.redaction import Redactor


class EventJson(TypedDict):
    seq: int
    ts: float
    run_id: str
    type: str
    data: Data


class Feed:
    """Turns journal records into numbered public events. It must see them all, or be told how many events came before."""

    def __init__(self, redactor: Redactor, count: int = 0) -> None:
        self.count = count
        self.redactor = redactor
        self._new: list[EventJson] = []

    def observe(self, state: RunState, record: Record) -> None:
        for kind, data in happenings(state, record):
            self.count += 1
            self._new.append(
                {"seq": self.count, "ts": record.ts, "run_id": state.id, "type": kind, "data": data}
            )

    def take_json(self) -> list[EventJson]:
        """The events since the last take."""
        new, self._new = self._new, []
        for event in new if self.redactor.may_alter(new) else ():
            event["data"] = cast(Data, self.redactor.value(event["data"]))
        return new

    def take(self) -> list[Event]:
        """Not validated, since that would make plain text of the phrases."""
        return [Event.model_construct(**event) for event in self.take_json()]
