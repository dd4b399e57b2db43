"""Adds up what all runs have spent today."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Protocol

from squad_core.api.reading import RunFiles
from squad_core.model.entries import Record, UsageSpent
from squad_core.model.state import RunState
from squad_core.model.usage import NO_USAGE, Usage
from squad_core.storage.history import Reader


class Spender(Protocol):
    """What today's total needs of a run's summary."""

    @property
    def id(self) -> str: ...
    @property
    def started(self) -> float: ...
    @property
    def updated(self) -> float: ...
    @property
    def usage(self) -> Usage | None: ...


def midnight(now: float) -> float:
    """When today began, in local time."""
    return datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()


class DailySpending:
    """Adds up what runs have spent today. One thread at a time may use it."""

    def __init__(self, files: Callable[[str], RunFiles]) -> None:
        self._files = files
        self._overnight: dict[tuple[str, float], _SpentSince] = {}

    def total(self, runs: Iterable[Spender], now: float) -> Usage:
        """Only a run that began before today has its journal read."""
        since, total = midnight(now), NO_USAGE
        before, self._overnight = self._overnight, {}
        for run in runs:
            if run.updated < since or not run.usage or not (run.usage.tokens or run.usage.cost):
                continue
            if run.started >= since:
                total += run.usage
                continue
            with suppress(Exception):
                spent = before.get((run.id, since)) or _SpentSince(self._files(run.id).path, since)
                spent.reader.refresh()
                self._overnight[run.id, since] = spent
                total += spent.usage
        return total


class _SpentSince:
    def __init__(self, run_path: str, since: float) -> None:
        self.usage, self._since = NO_USAGE, since
        self.reader = Reader(run_path, self._add)

    def _add(self, _: RunState, record: Record) -> None:
        if record.ts >= self._since:
            self.usage = sum((e.usage for e in record.entries if isinstance(e, UsageSpent)), self.usage)
