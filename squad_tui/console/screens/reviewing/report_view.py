"""The box that shows a report passage by passage, with the operator's comments among them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.content import Content

from squad_core.model.citations import Citation, Citations
from squad_core.model.comments import Comment
from squad_tui.console.panes.diff_rows import comment_box
from squad_tui.console.screens.reviewing.cursor_lines import CursorLines
from squad_tui.console.widgets.markdown import Marks, Piece, parsed, pieces
from squad_tui.console.widgets.pane_content import BLANK, Flow, Sheet

_LINES_ABOVE, _WIDEST = 3, 110


class Report:
    """A deliverable and the check of its citations. It is made off the interface's thread."""

    def __init__(self, name: str, text: str, checked: Citations) -> None:
        self.name, self.checked, self.marks = name, checked, Marks.of(checked)
        self.lines, self.blocks = text.replace("\r\n", "\n").split("\n"), parsed(text)

    def span(self, piece: Piece) -> range:
        """The numbers of its lines, without empty ones at its end."""
        start, end = piece.node.map or (0, len(self.lines))
        while end > start + 1 and not self.lines[end - 1].strip():
            end -= 1
        return range(start + 1, end + 1)

    def text(self, first: int, last: int) -> str:
        return "\n".join(self.lines[first - 1 : last])


class ReportRow(NamedTuple):
    """A passage, a comment, or with neither a gap."""

    piece: Piece | None = None
    span: range = range(0)
    comment: Comment | None = None


class ReportView(CursorLines):
    def __init__(self) -> None:
        super().__init__("report")
        self.report = Report("", "", Citations())
        self.rows: list[ReportRow] = []

    @property
    def at(self) -> int:
        return self._cursor or 0

    @property
    def row(self) -> ReportRow:
        return self.rows[self.at] if self.rows else ReportRow()

    def draw(self, report: Report, comments: Sequence[Comment]) -> None:
        """The cursor stays on its passage, and where it was on screen."""
        before, offset = self.row, self.sheet.start(self.at) - round(self.scroll_y)
        width = min(self.columns - 2, _WIDEST)
        self.report, self.selected_from = report, None
        rows = self.rows = _rows(report, width, comments)

        def lines(at: int) -> list[Content]:
            piece, _, comment = rows[at]
            if comment:
                return comment_box(comment, width, beside_its_lines=bool(rows[at].span))
            return ["  " + line for line in piece.lines()] if piece else [BLANK]

        def words(at: int) -> str:
            piece, span, comment = rows[at]
            text = report.text(span[0], span[-1]) if piece else comment.text if comment else ""
            return f"{text}\n{text.replace('*', '')}"

        keys = [str(at) if row.piece or row.comment else None for at, row in enumerate(rows)]
        self.show(Sheet(Flow(len(rows), lines, words, guess=2), keys=keys))
        same = [at for at, row in enumerate(rows) if keys[at] and row.span == before.span]
        self._go(
            next((at for at in same if rows[at].comment == before.comment), same[0] if same else 0), offset
        )

    def go_to(self, at: int) -> None:
        """It scrolls only if that row is out of sight."""
        offset = self._settled(at) - round(self.scroll_y)
        in_sight = offset >= 0 and self.sheet.start(at + 1) - round(self.scroll_y) <= self._room
        self._go(at, offset if in_sight else _LINES_ABOVE)

    def following(self, wanted: Callable[[ReportRow], object], by: int = 1) -> int | None:
        """The next row that is wanted, going round at the end."""
        onward = ((self.at + by * step) % len(self.rows) for step in range(1, len(self.rows) + 1))
        return next((at for at in onward if wanted(self.rows[at])), None)

    def citations(self, row: ReportRow) -> list[Citation]:
        labels = row.piece.labels if row.piece else ()
        return [each for label in labels for each in self.report.checked.of(label)]

    def figures(self, row: ReportRow) -> list[str]:
        """Those of its figures that are in no source."""
        return [
            each.text for each in self.report.checked.unsourced_figures if row.piece and each.line in row.span
        ]

    def select(self, on: bool) -> None:
        self.selected_from = self._cursor if on else None
        self._repaint()

    def new_comment(self) -> Comment | None:
        """A comment on the selected passages. Its text is still to be written."""
        if not (spans := [self.rows[at].span for at in self._span() if self.rows[at].piece]):
            return None
        first, last = spans[0][0], spans[-1][-1]
        quote = self.report.text(first, last)
        return Comment(
            text="…", path=self.report.name, line=first, end_line=last * (last > first), quote=quote
        )


def _rows(report: Report, width: int, comments: Sequence[Comment]) -> list[ReportRow]:
    """A comment follows its passage. One on another file, or on words that have since changed, comes first."""
    placed = [
        each
        for each in comments
        if each.path == report.name and each.line and each.quote == report.text(each.line, each.last_line)
    ]
    rows: list[ReportRow] = []
    for piece in pieces(report.blocks, width, report.marks):
        span = report.span(piece)
        own = [each for each in placed if each.last_line <= span[-1]]
        placed = [each for each in placed if each not in own]
        rows += [
            *[ReportRow()] * piece.spaced,
            ReportRow(piece, span),
            *(ReportRow(None, span, each) for each in own),
        ]
    shown = {row.comment for row in rows}
    return [*(ReportRow(comment=each) for each in comments if each not in shown), *rows]
