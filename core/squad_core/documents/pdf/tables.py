"""Finds the columns of a table from where its cells stand, so that an empty cell keeps its place."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from unicodedata import east_asian_width

from squad_core.documents import table_row
from squad_core.documents.pdf.fragments import Fragment

Band = list[Fragment]
_HEADER_ROWS = 2
_NUMBER = re.compile(r"\W*\d[\d\W]*")
_THOUSANDS = re.compile(r"\W*\d{1,3}( \d{3})+([.,]\d+)?\W*")


@dataclass
class _Column:
    left: float
    right: float
    cells: dict[int, Band]
    """By row."""


def is_number(fragment: Fragment) -> bool:
    return bool(_NUMBER.fullmatch(fragment.text))


def cells_of(band: Band) -> list[Band]:
    """From left to right, the fragments that stand under each other."""
    cells: list[Band] = []
    right = float("-inf")
    for fragment in sorted(band, key=lambda each: each.left):
        if fragment.left >= right:
            cells.append([])
        cells[-1].append(fragment)
        right = max(right, fragment.right)
    return cells


def lines_of(band: Band) -> list[Band]:
    """From the top down, the fragments that stand side by side."""
    lines: list[Band] = []
    for fragment in sorted(band, key=lambda each: each.line):
        if not lines or fragment.line - lines[-1][0].line > 0.5 * fragment.em:
            lines.append([])
        lines[-1].append(fragment)
    return lines


def table_lines(bands: list[Band]) -> list[str]:
    rows = [cells_of(band) for band in bands]
    columns: list[_Column] = []
    # The fullest rows go first, so that a heading over two columns does not make one of them.
    for number in sorted(range(len(rows)), key=lambda number: -len(rows[number])):
        for cell in rows[number]:
            _place(cell, number, columns)
    _join_halves(columns, bands[0][0].em)
    kept = _join_wrapped(columns, len(rows))
    return [table_row(_text(each.cells.get(number, [])) for each in columns) for number in kept]


def _place(cell: Band, row: int, columns: list[_Column]) -> None:
    left, right = cell[0].left, max(each.right for each in cell)
    over = [each for each in columns if each.left < right and left < each.right]
    if not (free := [each for each in over if row not in each.cells]):
        columns.append(_Column(left, right, {row: cell}))
        columns.sort(key=lambda each: each.left + each.right)
        return
    words = cell[0].text.split()
    are_numbers = all(map(_NUMBER.fullmatch, words)) and not _THOUSANDS.fullmatch(cell[0].text)
    if len(cell) == 1 and len(words) == len(free) > 1 and are_numbers:
        # Numbers that fill their columns have no gap between them to go by.
        for column, word in zip(free, words, strict=True):
            column.cells[row] = [replace(cell[0], text=word)]
        return
    # A cell over several columns goes in the first that it does more than touch.
    mostly = (
        each for each in free if 2 * _overlap(each, left, right) > min(right - left, each.right - each.left)
    )
    column = next(mostly, None) or max(free, key=lambda each: _overlap(each, left, right))
    column.cells[row] = cell
    if len(over) == 1:
        column.left, column.right = min(column.left, left), max(column.right, right)


def _overlap(column: _Column, left: float, right: float) -> float:
    return min(column.right, right) - max(column.left, left)


def _join_halves(columns: list[_Column], em: float) -> None:
    """A heading at the left of its column and numbers at its right do not overlap, and were taken for two."""
    while halves := [
        (second.left - first.right, index)
        for index, (first, second) in enumerate(pairwise(columns))
        if first.cells.keys().isdisjoint(second.cells)
        and (second.left - first.right < em or min(max(first.cells), max(second.cells)) < _HEADER_ROWS)
    ]:
        first, second = columns[(index := min(halves)[1])], columns.pop(index + 1)
        first.right = max(first.right, second.right)
        first.cells |= second.cells


def _join_wrapped(columns: list[_Column], rows: int) -> list[int]:
    """Gives a row's last cell the lines that it wrapped onto. Returns the rows that are left."""
    kept = [0]
    for row in range(1, rows):
        column, *others = (each for each in columns if row in each.cells)
        *before, last = (each for each in columns if kept[-1] in each.cells)
        if (
            before
            and not others
            and column is last
            and _wraps(column, column.cells[kept[-1]], column.cells[row])
        ):
            column.cells[kept[-1]] += column.cells[row]
        else:
            kept.append(row)
    return kept


def _wraps(column: _Column, cell: Band, rest: Band) -> bool:
    end = max(cell, key=lambda each: each.line)
    is_full = end.right - end.left > 0.7 * (column.right - column.left)
    return is_full and rest[0].line - end.line < 1.8 * end.em and not any(map(is_number, [end, *rest]))


def _text(cell: Band) -> str:
    """Chinese and Japanese wrap with no space."""
    text = ""
    for line in lines_of(cell):
        for fragment in sorted(line, key=lambda each: each.left):
            is_wide = all(east_asian_width(each) in "WF" for each in text[-1:] + fragment.text[0])
            text += fragment.text if is_wide else f" {fragment.text}"
    return text
