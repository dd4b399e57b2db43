"""The box of the review screen that shows the diff, with a cursor and a range of selected lines."""

from collections.abc import Callable, Sequence

from textual.content import Content

from squad_core.model.comments import Comment
from squad_tui.console.panes.diff_rows import DiffRows, Kind, Row
from squad_tui.console.widgets.lines import Lines
from squad_tui.console.widgets.pane_content import Flow, Sheet

_LINES_ABOVE = 2


class DiffView(Lines):
    """Scrolls through a `DiffRows`. The cursor stays on screen, so that a key never acts on an unseen line."""

    def __init__(self) -> None:
        super().__init__("diff")
        self.diff = DiffRows([])
        self.selected_from: int | None = None
        """The row at which a selection began."""
        self._rows: Sequence[Row] = ()

    @property
    def row(self) -> Row | None:
        return None if self._cursor is None else self._rows[self._cursor]

    def draw(self, diff: DiffRows) -> None:
        """Shows rows that were laid out anew. The cursor stays on its line, and where it was on screen."""
        before, cursor = self.row, self._cursor or 0
        offset = self.sheet.start(cursor) - round(self.scroll_y)
        if diff is self.diff and before:
            cursor = next((at for at, row in enumerate(diff.rows) if _same_place(row, before)), cursor - 1)
        else:
            path = self.diff.files[before.file].path if before else None
            files = (
                at
                for at, row in enumerate(diff.rows)
                if row.kind is Kind.FILE and diff.files[row.file].path == path
            )
            cursor, offset = next(files, 0), 0
        self.diff, self._rows, self.selected_from = diff, diff.rows, None
        keys = [None if row.kind is Kind.GAP else str(at) for at, row in enumerate(diff.rows)]
        self.show(Sheet(diff.flow(self.columns, margin=" "), keys=keys))
        self._go(max(min(cursor, len(keys) - 1), 0), offset)

    def jump(self, by: int, wanted: Callable[[Row], bool]) -> bool:
        """Goes to the next row that is wanted, in that direction. Returns whether there is one."""
        at = self._cursor or 0
        onward = range(at + 1, len(self._rows)) if by > 0 else range(at - 1, -1, -1)
        found = next((index for index in onward if wanted(self._rows[index])), None)
        if found is not None:
            self._go(found, 0 if self._rows[found].kind is Kind.FILE else _LINES_ABOVE)
        return found is not None

    def go_to_file(self, number: int) -> None:
        self._go(self._rows.index(Row(Kind.FILE, number)), 0)

    def select(self, on: bool) -> None:
        self.selected_from = self._cursor if on and self.row and self.row.kind is Kind.CODE else None
        self._repaint()

    def selected(self) -> list[Row]:
        """The lines of code that are selected, within the file where the selection began."""
        return [self._rows[at] for at in self._span() if self._is_selected(at)]

    def new_comment(self) -> Comment | None:
        """A comment on the selected lines, or else on the cursor's file. Its text is still to be written."""
        if not self.row:
            return None
        rows = self.selected()
        path = self.diff.files[(rows or [self.row])[0].file].path
        found = {
            (row.code.hunk.new_start, at): row.code.hunk.lines[at]
            for row in rows
            if row.code
            for at in row.shown
        }
        lines = [found[key] for key in sorted(found)]
        new, old = [each.new for each in lines if each.new], [each.old for each in lines]
        signed = 0 < len(new) < len(lines)
        quote = "\n".join(each.sign * signed + each.text.removesuffix("\r") for each in lines)
        first, last = min(new or old, default=0), max(new or old, default=0)
        return Comment(
            text="…",
            path=path,
            line=first,
            end_line=last * (last > first),
            removed=bool(old and not new),
            quote=quote or " " * bool(lines),
        )

    def action_leap(self, direction: int) -> None:
        top = round(self.scroll_y)
        offset = self.sheet.start(self._cursor or 0) - top
        super().action_leap(direction)
        if round(self.scroll_y) == top:
            self.action_edge(direction)
        else:
            self._stand_at(round(self.scroll_y) + offset)

    def action_edge(self, direction: int) -> None:
        self._go(0 if direction < 0 else len(self._rows) - 1, self._room * (direction > 0))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._placing and self._cursor is not None:
            top = round(self.scroll_y)
            self._stand_at(min(max(self.sheet.start(self._cursor), top), top + self._room - 1))

    def _stand_at(self, line: int) -> None:
        if self._rows:
            at = self.sheet.item_at(max(line, 0))
            key = str(at + (self._rows[at].kind is Kind.GAP))
            self._point(key, reveal=False)
            self._repaint()
            self.picked(key)

    def _go(self, at: int, offset: int) -> None:
        """Puts the cursor on a row, that many lines from the top if it can."""
        if self._rows:
            self._scroll(self._settled(at) - offset)
            self._pick(str(at + (self._rows[at].kind is Kind.GAP)))

    def _span(self) -> range:
        if self._cursor is None:
            return range(0)
        first, last = sorted(
            (self._cursor, self._cursor if self.selected_from is None else self.selected_from)
        )
        return range(first, last + 1)

    def _is_selected(self, at: int) -> bool:
        if at not in self._span():
            return False
        row = self._rows[at]
        return row.kind is Kind.CODE and (
            self.selected_from is None or row.file == self._rows[self.selected_from].file
        )

    def _line(self, y: int) -> tuple[Content, bool]:
        line, _ = super()._line(y)
        if not (isinstance(self.sheet.lines, Flow) and line):
            return line, False
        at = self.sheet.item_at(y + round(self.scroll_y))
        if at != self._cursor and not self._is_selected(at):
            return line, False
        return Content.styled("▌", "$primary" if self.selected_from is None else "$accent") + line[1:], True


def _same_place(row: Row, other: Row) -> bool:
    if (row.kind, row.file, row.comment, row.note) != (other.kind, other.file, other.comment, other.note):
        return False
    if not (row.code and other.code):
        return True
    return row.code.hunk.new_start == other.code.hunk.new_start and set(other.shown[-1:]) <= set(row.shown)
