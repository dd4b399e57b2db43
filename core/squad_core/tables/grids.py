"""The cells of a CSV file or of a workbook's sheets, before anything is known of their meaning."""

import csv
import datetime
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetVisibleEnum,
)

from squad_core.files import encodings
from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from squad_core.tables.cells import Cell, Row, is_number, is_year
from squad_core.tables.requests import DELIMITED

_DELIMITERS = "\t;|,"
"""In order of preference: a comma that splits lines as evenly as another of these is part of a number."""
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 200
_UNCOMPUTED = re.compile(rb"(?:</f>|<f\b[^>]*/>)(?:</c>|<v ?/>|<v></v>)")


class Grid(NamedTuple):
    """Rows as a spreadsheet numbers them, from the first. Those of a CSV file may differ in length."""

    rows: list[Row]
    sheet: str = ""
    delimiter: str = ""
    notes: tuple[str, ...] = ()


def grids(path: Path) -> Iterator[Grid]:
    if path.suffix.lower() in DELIMITED:
        yield _delimited(path)
        return
    try:
        yield from _sheets(path)
    except PasswordError as error:
        raise InvalidInput("It is encrypted. Save a copy with no password.") from error
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InvalidInput(f"It is damaged, or not a workbook ({error}). Save it again.") from error


def _check_size(cells: int) -> None:
    if cells > limits.TABLE_CELLS:
        raise InvalidInput(f"It has over the limit of {limits.TABLE_CELLS:,} cells. Split it.")


def _delimited(path: Path) -> Grid:
    encoding = encodings.encoding_of(path)
    csv.field_size_limit(limits.MATERIAL_BYTES)
    with open(path, encoding=encodings.CODECS[encoding]) as file:
        delimiter = _delimiter([line.strip("\n") for line in islice(file, _SAMPLE_LINES) if line.strip()])
        _check_size(
            sum(piece.count(delimiter) + piece.count("\n") for piece in encodings.pieces(path, encoding))
        )
        file.seek(0)
        rows: list[Row] = []
        try:
            for row in csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True):
                rows.append(list(map(str.strip, row)))
        except csv.Error as error:
            raise InvalidInput(
                f"Row {len(rows) + 1} has a quote mark that does not end with its cell ({error}). Mend that row."
            ) from error
    return Grid(rows, delimiter=delimiter, notes=tuple(filter(None, [encoding.doubt("The file")])))


def _delimiter(lines: list[str]) -> str:
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE)):
        return stated[1]
    if lines and "," not in lines[0] and all(map(is_number, lines[1:])):
        return _NO_DELIMITER

    def even_rows(delimiter: str) -> int:
        widths = Counter(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_DELIMITERS, key=even_rows)
    return best if even_rows(best) else ","


def _sheets(path: Path) -> Iterator[Grid]:
    with CalamineWorkbook.from_path(path) as book:
        uncomputed = _uncomputed(path)
        for about in book.sheets_metadata:
            sheet = book.get_sheet_by_name(about.name)
            _check_size((sheet.total_height + 1) * (sheet.total_width + 1))
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            grid: list[Row] = []
            # Each row is let go as it is converted, so that a large sheet is not held twice.
            rows.reverse()
            while rows:
                grid.append(list(map(_cell, rows.pop())))
            for at, column, formula in uncomputed.get(about.name, ()):
                grid += [[] for _ in range(len(grid), at + 1)]
                grid[at] += [""] * (column + 1 - len(grid[at]))
                grid[at][column] = f"{formula} (a formula with no saved value)"
            if path.suffix.lower() != ".ods":
                _fill_merged_labels(grid, sheet)
            hidden = about.visible != SheetVisibleEnum.Visible
            yield Grid(grid, about.name, notes=("The sheet is hidden in the workbook.",) * hidden)


def _cell(value: object) -> Cell:
    if type(value) is float:
        return value
    match value:
        case str():
            return value.strip()
        case bool():
            return str(value).upper()
        case int():
            return float(value)
        case datetime.datetime():
            return value.isoformat(" ", "seconds")
        case CellError():
            return value.value
    return str(value)


def _fill_merged_labels(rows: list[Row], sheet: CalamineSheet) -> None:
    """A label that is merged down several rows belongs to each. An amount counts once."""
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        if top < len(rows) and column < len(rows[top]):
            label = rows[top][column]
            if not is_number(label) or (column == 0 and is_year(label)):
                for row in rows[top + 1 : bottom + 1]:
                    row[column] = label


def _uncomputed(path: Path) -> dict[str, list[tuple[int, int, str]]]:
    """The formulas that a program saved with no value, which calamine gives as empty cells, by sheet."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return {}
    with zipfile.ZipFile(path) as archive:
        parts = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if not any(_has_uncomputed(iter(partial(archive.open(name).read, limits.MB), b"")) for name in parts):
            return {}
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    formulas, values = (load_workbook(path, read_only=True, data_only=each) for each in (False, True))
    return {
        sheet.title: [
            (cell.row - 1, cell.column - 1, cell.value if isinstance(cell.value, str) else "=")
            for row, saved in zip(sheet.rows, values[sheet.title].rows, strict=True)
            for cell, value in zip(row, saved, strict=True)
            # A formula whose value is an empty text is saved with the type "str".
            if cell.data_type == "f" and value.value is None and value.data_type == "n"
        ]
        for sheet in formulas.worksheets
    }


def _has_uncomputed(pieces: Iterable[bytes]) -> bool:
    before = b""
    for piece in pieces:
        if _UNCOMPUTED.search(before[-200:] + piece):
            return True
        before = piece
    return False
