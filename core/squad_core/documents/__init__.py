"""The operator's materials, and the text of each kind of document."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

NO_TEXT = "This file gave no text."
"""Starts what stands in place of such a file's text."""
PICTURE = "It is a picture, which only a model that can see images reads."
SCAN = "It is a scan, or blank, which only a model that can see images reads."
OUTLINE_ROWS = 20
"""How many of a table's rows are enough for `table_outline`."""
_NAMES_CHARS = 200


class Extracted(NamedTuple):
    """What a document gave."""

    text: str
    contents: str = ""
    """What it holds, in a few words, such as "12 slides"."""


def anchor(page: int) -> str:
    """The line that starts the text of a page or a slide, by which agents cite it."""
    return f"[page {page}]"


def sheet_anchor(name: str) -> str:
    """The line that starts the text of a sheet."""
    return f"[sheet {' '.join(name.splitlines())}]"


def table_row(cells: Iterable[str]) -> str:
    """A table's row as one line. Bars inside a cell become broken ones, so that the columns stay aligned."""
    return "|" + "".join(f" {one_line(cell)} |" if cell.strip() else " |" for cell in cells)


def one_line(cell: str) -> str:
    return re.sub(r"[\r\n]+", " / ", cell.strip(" \r\n")).replace("|", "¦")


def table_outline(first_rows: Sequence[Sequence[str]], rows: int) -> str:
    """A table's size and column names. Rows above the first that is about full are taken for its title."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in first_rows]
    widest = max(map(len, filled), default=0)
    if not widest:
        return "empty"
    header = next(number for number, row in enumerate(filled) if 2 * len(row) > widest)
    below = filled[header + 1] if header + 1 < len(filled) else []
    # Under a row that names groups of columns comes a fuller one, with no numbers.
    header += len(below) > len(filled[header]) and not any(re.match(r"\W*\d", cell) for cell in below)
    names = " ".join(", ".join(filled[header]).split())
    size = f"{counted(rows - header - 1, 'row')} under {counted(widest, 'column')}"
    return f"{size}: {names[:_NAMES_CHARS]}{'…' * (len(names) > _NAMES_CHARS)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
