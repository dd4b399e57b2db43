"""What one invocation shares: its data directory, its streams and its exit codes."""

import io
import logging
import shlex
import sys
from collections.abc import Callable, Container, Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from squad_core.locales import tr, worded
from squad_tui.cli.printer import Part, Printer, Style, Styled, width_of

if TYPE_CHECKING:
    from squad_core import Squad
    from squad_core.model.contract import Contract

PROGRAM = "agent-squad"


class Code(IntEnum):
    """The exit codes of the command line."""

    OK = 0
    FAILED = 1
    REFUSED = 2
    WAITING = 3
    DEGRADED = 4
    INTERRUPTED = 130


def _nowhere() -> TextIO:
    """Stands in for a stream that was closed before the start."""
    return io.TextIOWrapper(io.BytesIO(), "utf-8")


class _ToStderr(logging.Handler):
    """Looks the stream up each time: while the console is on screen, it has set that aside."""

    def emit(self, record: logging.LogRecord) -> None:
        Printer(sys.stderr or _nowhere()).block(record.getMessage(), 0)


class Session:
    """The state of one invocation of the command line."""

    def __init__(self, data: Path | None = None, as_json: bool = False) -> None:
        self.data = data
        self.as_json = as_json
        self.read_only = self.debug = False
        self.command = PROGRAM
        """As much of the command's name as has been parsed."""
        self.followed = ""
        """The run to report if a signal comes."""
        self.shown: Container[str] = ()
        """That run's gates that are on screen already."""
        self.asking: Callable[[], bool] = lambda: False
        """Whether decisions are still read from the input."""
        self.out = Printer(sys.stdout or _nowhere())
        self.err = Printer(sys.stderr or _nowhere())

    @cached_property
    def squad(self) -> "Squad":
        from squad_core import Squad

        if self.debug:
            logging.getLogger("squad_core.tracebacks").addHandler(_ToStderr())
        return Squad(self.data)

    @property
    def progress(self) -> Printer:
        """Where text for people goes."""
        return self.err if self.as_json else self.out

    def show(
        self, value: "Contract | Sequence[Contract] | dict[str, object]", text: str | Callable[[], None] = ""
    ) -> None:
        """Prints the value as JSON, or else a line of text, or has a function print it."""
        if not self.as_json:
            if callable(text):
                text()
            elif text:
                self.out.line(text)
        elif isinstance(value, Sequence):
            self.out.json([each.model_dump(mode="json") for each in value])
        else:
            self.out.json(value if isinstance(value, dict) else value.model_dump(mode="json"))

    def table(self, heads: Sequence[str], rows: Sequence[Sequence[Part]], none: str, *adds: str) -> None:
        """With no rows, it prints `none` and the command that adds one."""
        if rows:
            self.out.table(heads, rows)
        else:
            self.out.line(tr("{none} To add one: {command}", none=none, command=self.command_line(*adds)))

    def none_in(self, project: str | None, none: str) -> str:
        """`none`, unless no run is on that project: a misspelled name must not read as "all is quiet"."""
        return (
            tr("No run is on the project {}.", project) if project and not self.squad.runs(project) else none
        )

    def command_line(self, *words: str) -> str:
        """A command that works as it is, in any folder."""
        data = ["--data", str(self.squad.data)] if self.data else []
        return shlex.join([PROGRAM, *words, *data])

    def complain(self, message: str) -> None:
        first, _, rest = worded(message).partition("\n")
        self.err.line(Styled(tr("Error: "), Style.BAD), first)
        if rest:
            self.err.block(rest, width_of(tr("Error: ")))

    def warn(self, problems: Iterable[object]) -> None:
        for problem in problems:
            self.err.line(Styled(tr("Warning: "), Style.NOTICE), worded(problem))
