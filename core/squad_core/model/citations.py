"""What the engine finds when it compares a report's footnotes and figures with the run's sources."""

import re
from typing import Literal

from squad_core.locales import counted, fill, phrase
from squad_core.model.contract import Contract, LooseEnum
from squad_core.model.reasons import ReasonText

SourceKind = Literal["material", "web", "query", "operator"]
FORMAT = phrase(
    "Cite each figure and fact that comes from a source with a footnote that names the source"
    " and quotes it: `Sales grew by 9.2%.[^1]`, and at the end, on a line of its own, `[^1]:"
    ' market.pdf, page 2: "grew 9.2% year on year"`.'
    " A source is a material's file name (with its `page N` or `sheet NAME`, if its text marks"
    " them), a fetched address, a query's name (`query 3f9a1c`) or `operator`; another step's"
    " output is none. A program looks each quote up, so copy a short passage or a table's row"
    " exactly, in the source's own language. If you have read_file, it opens a query or a"
    " fetched page by that name. Use footnotes for nothing else."
)
"""What a step is told, if its work or work that it feeds is checked."""


class Verdict(LooseEnum):
    FOUND = "found"
    NOT_FOUND = "not_found"
    WRONG_PLACE = "wrong_place"
    UNKNOWN_SOURCE = "unknown_source"
    NO_QUOTE = "no_quote"
    NO_NOTE = "no_note"
    REPEATED = "repeated"


_PLACES = re.compile(
    r"(?:^(?:query [0-9a-f]+|operator)|(?:(?<=[,，] )|(?<=[,，]))(?:page \d+|sheet [^:：]+))(?= *(?:[:：,，]|$))"
)
_QUOTE_MARK = re.compile('["“「『]|$')


def place_phrase(place: str) -> str:
    """`page 2`, `sheet Sales`, `query 3f9a1c` or `operator` as a phrase. Any other text is unchanged."""
    match place.partition(" "):
        case "page", _, name:
            return phrase("page {}", name)
        case "sheet", _, name:
            return phrase("sheet {}", name)
        case "query", _, name:
            return phrase("query {}", name)
    return phrase("operator") if place == "operator" else place


def with_places_in(language: str, note: str) -> str:
    """A footnote whose page, sheet or query is named in that language. Nothing from its first quote on changes."""
    end = next(_QUOTE_MARK.finditer(note)).start()
    head = _PLACES.sub(lambda found: fill(language, "{}", [place_phrase(found[0])], {}), note[:end])
    return head + note[end:]


class Passage(Contract):
    """A stretch of a source's text."""

    kind: SourceKind
    source: str
    place: str = ""
    """Such as `page 2` or `sheet Sales`."""
    start: int
    end: int
    """Both count characters."""
    text: str
    """The stretch with some words around it, on one line."""

    @property
    def where(self) -> str:
        source = place_phrase(self.source) if self.kind in ("query", "operator") else self.source
        return (
            phrase("{source}, {place}", source=source, place=place_phrase(self.place))
            if self.place
            else source
        )


class Citation(Contract):
    """One quote of a footnote, or a footnote that cannot be checked."""

    label: str
    verdict: Verdict
    source: str = ""
    """The run's name for it, or what the note says if the run has no such source."""
    quote: str = ""
    problem: ReasonText = ""
    passage: Passage | None = None
    """Where the quote is, or else the nearest passage."""

    @property
    def found(self) -> bool:
        return self.verdict is Verdict.FOUND


class Figure(Contract):
    text: str
    line: int
    """The line of the report at which its paragraph or row starts."""


class Citations(Contract):
    citations: tuple[Citation, ...] = ()
    cites: bool = False
    """Whether the text refers to any footnote."""
    unsourced_figures: tuple[Figure, ...] = ()
    """Those that are in no source and no query's result. They fail no check."""

    @property
    def failed(self) -> list[Citation]:
        return [each for each in self.citations if not each.found]

    @property
    def passed(self) -> bool:
        return self.cites and not self.failed

    @property
    def summary(self) -> str:
        count = len(self.citations)
        found = phrase(
            "{found:,} of {total} found", found=count - len(self.failed), total=counted(count, "citation")
        )
        return found if self.cites else phrase("The report cites nothing")

    def of(self, label: str) -> list[Citation]:
        return [each for each in self.citations if each.label == label]
