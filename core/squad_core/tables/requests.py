"""What the engine and the process that runs SQL say to each other."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Literal

from squad_core.model.contract import Contract

DELIMITED = (".csv", ".tsv")
SUFFIXES = (*DELIMITED, ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".et")
READING = "reading file "
"""The child prints it with a file's index before it reads that file, and alone afterwards."""
ChartKind = Literal["bar", "stacked_bar", "line", "pie", "scatter"]


class TableFile(Contract):
    name: str
    """Its table's name, or the start of the names of its tables."""
    shown: str
    """The path by which the agent knows it."""
    path: str
    problem: str = ""
    """Why it is not to be read."""


def named(*groups: Iterable[tuple[str, Path]]) -> tuple[TableFile, ...]:
    """Names files by their stems, or by their paths where stems clash. A later group never renames an earlier one."""
    files: dict[str, TableFile] = {}
    for group in map(list, groups):
        stems = Counter(PurePosixPath(shown).stem.lower() for shown, _ in group)
        for shown, path in group:
            stem = PurePosixPath(shown).stem.lower()
            name = (
                stem if stems[stem] == 1 and stem not in files else shown.lower().removeprefix("materials/")
            )
            while name in files:
                name += "_"
            files[name] = TableFile(name=name, shown=shown, path=str(path))
    return tuple(files.values())


class Chart(Contract):
    kind: ChartKind
    title: str
    x_title: str = ""
    y_title: str = ""
    percent: bool = False


class Query(Contract):
    sql: str
    files: tuple[TableFile, ...]
    cache: str
    """The folder that keeps each file's tables once they are read."""
    room: int
    """How many characters of rows may be shown."""
    chart: Chart | None = None


class Answer(Contract):
    error: str = ""
    text: str = ""
    """The rows as a Markdown table, or the list of tables."""
    rows: int | None = None
    """How many are shown. None for the list of tables."""
    more: bool = False
    notes: str = ""
    """On the tables that the query read."""
    origins: tuple[str, ...] = ()
    """The files and sheets of those tables."""
    png: str = ""
    """In base64."""
