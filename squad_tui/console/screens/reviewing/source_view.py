"""The box that shows a citation's source, at the passage that it quotes or at the nearest one."""

import re
from collections.abc import Container
from typing import TYPE_CHECKING

from textual.content import Content

from squad_core.locales import phrase, tr, worded
from squad_core.model.citations import Citation, Passage, Verdict, place_phrase
from squad_core.model.text import first_line
from squad_tui.console.widgets.lines import Lines
from squad_tui.console.widgets.pane_content import BLANK, Flow, Sheet, notice
from squad_tui.console.widgets.symbols import BAD, GOOD, MUTED, RULE
from squad_tui.console.widgets.text import hang, safe, wrap

if TYPE_CHECKING:
    from squad_core.api.reading import Sources

_REACH = 200_000
"""Characters on each side of the passage."""
_LINE = re.compile(r"[^\n]{1,2000}\n?|\n")
_QUOTED, _NEAREST = "bold $foreground on $success 30%", "bold $foreground on $warning 30%"
_VERDICTS = {
    Verdict.NOT_FOUND: phrase("not found"),
    Verdict.WRONG_PLACE: phrase("wrong place"),
    Verdict.UNKNOWN_SOURCE: phrase("unknown source"),
    Verdict.NO_QUOTE: phrase("no quote"),
    Verdict.NO_NOTE: phrase("no note"),
    Verdict.REPEATED: phrase("repeated"),
}


class SourceView(Lines):
    def __init__(self) -> None:
        super().__init__("source")
        self._shown: object = None

    def open(self, citation: Citation, sources: "Sources") -> None:
        """The check has already read the source's text, so this waits for no file."""
        if self._is_shown(citation):
            return
        passage, width = citation.passage, self.columns
        self.entitle(
            safe(
                passage.where if passage else citation.source or tr("Source"),
                "bold $foreground",
                one_line=True,
            ),
            GOOD.mark(tr("found")) if citation.found else BAD.mark(_VERDICTS[citation.verdict]),
        )
        if not (passage and (source := sources.holding(passage))):
            self.show(Sheet(_verdict(citation, width), topic=citation))
            return
        head = [] if citation.found else _verdict(citation, width)
        head += wrap(safe(" ".join(source.sql.split()), "$running"), width) if source.sql else []
        head = head[: max(self.size.height // 2, 2)] + [Content.styled("─" * width, RULE)] * bool(head)
        style = _NEAREST if citation.verdict is Verdict.NOT_FOUND else _QUOTED
        flow, first = _text(source.text, source.places, passage, style, width)
        self.show(Sheet(flow, head, topic=citation))
        marked = (
            at for at, line in enumerate(flow.item(first)) if any(span.style == style for span in line.spans)
        )
        self._scroll(self._settled(first) + next(marked, 0) - self._room // 3)
        self._repaint()

    def explain(self, title: str, text: str, style: str = MUTED) -> None:
        if not self._is_shown((title, text)):
            self.entitle(safe(tr("Source"), MUTED))
            self.show(notice(title, text, self.columns, style))

    def _is_shown(self, subject: object) -> bool:
        before, self._shown = self._shown, (subject, self.size)
        return before == self._shown or not self.columns


def _verdict(citation: Citation, width: int) -> list[Content]:
    quote = f"“{first_line(' '.join(citation.quote.split()), 300)}”" * bool(citation.quote)
    marked = citation.passage and citation.verdict is Verdict.NOT_FOUND
    nearest = tr(" The nearest passage is marked.") if marked else ""
    lead = BAD.mark(f"[{first_line(citation.label, 12)}] ")
    body = Content("\n").join(
        filter(None, [safe(quote), safe(citation.problem, BAD.style) + safe(nearest, MUTED)])
    )
    return hang(lead, body, width)


def _text(text: str, anchors: Container[int], passage: Passage, style: str, width: int) -> tuple[Flow, int]:
    """The lines around the passage, and which of them it starts in."""
    start, end = max(passage.start - _REACH, 0), min(passage.end + _REACH, len(text))
    spans = [each.span() for each in _LINE.finditer(text, start, end)]

    def lines(at: int) -> list[Content]:
        first, last = spans[at]
        line = text[first:last].removesuffix("\n")
        if first in anchors:
            name = safe(f"── {worded(place_phrase(line[1:-1]))} ", "$accent", one_line=True)
            return [name + Content.styled("─" * (width - name.cell_length), RULE)]
        left, right = max(passage.start - first, 0), max(passage.end - first, 0)
        shown = wrap(
            safe(line[:left], MUTED) + safe(line[left:right], style) + safe(line[right:], MUTED), width
        )
        more = [safe(tr("… the source goes on"), "$warning"), BLANK]
        return [*more * (0 < start == first), *shown, *more[::-1] * (last == end < len(text))]

    first = next(at for at, span in enumerate(spans) if span[1] > passage.start)
    return Flow(len(spans), lines, lambda at: text[slice(*spans[at])], guess=1), first
