"""Keeps what libraries warn of off the operator's screen, and in errors.log."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from squad_core.locales import worded
from squad_core.model.errors import Notice

if TYPE_CHECKING:
    from squad_core.squad import Squad

_MOST_HELD = 100


class _Log(logging.Handler):
    """Holds warnings until there is a Squad, which knows the data directory and the secrets to take out."""

    def __init__(self, opened: Callable[[], "Squad | None"]) -> None:
        super().__init__(logging.WARNING)
        self._opened = opened
        self._held: deque[Warning] = deque(maxlen=_MOST_HELD)

    def emit(self, record: logging.LogRecord) -> None:
        self._held.append(Warning(f"{record.name}: {self.format(record)}"))
        self.flush()

    def flush(self) -> None:
        while self._held and (squad := self._opened()):
            squad.log_traceback(self._held.popleft())


@contextmanager
def sorting_warnings(tell: Callable[[str], None], opened: Callable[[], "Squad | None"]) -> Iterator[None]:
    """`tell` gets each `Notice`. Other warnings, and log records that no handler takes, go to errors.log."""
    log, usual = _Log(opened), logging.lastResort

    def show(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
        if isinstance(message, Notice):
            tell(worded(message))
        else:
            log.handle(logging.makeLogRecord({"name": f"{filename}:{lineno}", "msg": repr(message)}))

    with warnings.catch_warnings():
        warnings.showwarning, logging.lastResort = show, log  # type: ignore[assignment]
        try:
            yield
        finally:
            logging.lastResort = usual
            log.flush()
