"""A report as every writer receives it. It holds text, checked addresses and decoded pictures, and no markup."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from squad_core.model.text import Language

Align: TypeAlias = Literal["left", "center", "right"]


@dataclass(frozen=True, slots=True)
class Span:
    """Text in one style. A newline in it is a line break."""

    text: str
    styles: frozenset[str] = frozenset()
    """Any of `strong`, `em`, `s`, `code`, `sup` and `sub`."""
    link: str = ""
    """An http, https or mailto address in ASCII, or `#` and the anchor of a heading."""


@dataclass(frozen=True, slots=True)
class NoteMark:
    """The raised number that cites a footnote."""

    number: int
    first: bool
    """Whether the footnote is set here. Later marks only point to it."""


Line: TypeAlias = tuple[Span | NoteMark, ...]


@dataclass(frozen=True, slots=True)
class Paragraph:
    line: Line
    leads: bool = False
    """Whether it introduces the next block, and so stays on that block's page."""


@dataclass(frozen=True, slots=True)
class Heading:
    line: Line
    level: int
    """From 1 to 6, or 0 for the title."""
    anchor: str


@dataclass(frozen=True, slots=True)
class Items:
    items: tuple[tuple["Block", ...], ...]
    start: int | None
    """The first number, or None for bullets."""


@dataclass(frozen=True, slots=True)
class Quote:
    blocks: tuple["Block", ...]


@dataclass(frozen=True, slots=True)
class Code:
    text: str


@dataclass(frozen=True, slots=True)
class Rule:
    """A line across the page."""


@dataclass(frozen=True, slots=True)
class Picture:
    content: bytes
    format: Literal["png", "jpeg"]
    width: float
    height: float
    """Both in points, as it is set on the page."""


@dataclass(frozen=True, slots=True)
class Figure:
    picture: Picture
    description: str
    caption: Line


@dataclass(frozen=True, slots=True)
class Column:
    align: Align
    width: float
    """In points, with its padding."""


@dataclass(frozen=True, slots=True)
class Row:
    cells: tuple[Line, ...]
    tall: bool
    """Whether it has so many lines that a page may end inside it."""
    total: bool

    @property
    def has_footnote(self) -> bool:
        return any(isinstance(each, NoteMark) and each.first for cell in self.cells for each in cell)


@dataclass(frozen=True, slots=True)
class Table:
    columns: tuple[Column, ...]
    header: Row | None
    rows: tuple[Row, ...]
    size: float
    """Of its text, in points."""
    short: bool
    """Whether it is kept on one page."""
    landscape: bool


Block: TypeAlias = Paragraph | Heading | Items | Quote | Code | Rule | Figure | Table


@dataclass(frozen=True, slots=True)
class Section:
    """Pages that are turned the same way."""

    blocks: tuple[Block, ...]
    landscape: bool


@dataclass(frozen=True, slots=True)
class Report:
    title: str
    """For the file's properties. The printed title is a heading of level 0."""
    language: Language
    sections: tuple[Section, ...]
    footnotes: tuple[Line, ...]
    """Number 1 comes first."""


def plain(line: Line) -> str:
    return "".join(each.text for each in line if isinstance(each, Span))
