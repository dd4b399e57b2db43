"""The box of the review screen that shows the diff."""

from collections.abc import Callable, Sequence

from squad_core.model.comments import Comment
from squad_tui.console.panes.diff_rows import DiffRows, Kind, Row
from squad_tui.console.screens.reviewing.cursor_lines import CursorLines
from squad_tui.console.widgets.pane_content import Sheet

_LINES_ABOVE = 2


class DiffView(CursorLines):
    """Scrolls through a `DiffRows`."""

    def __init__(self) -> None:
        super().__init__("diff")
        self.diff = DiffRows([])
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

    def _is_selected(self, at: int) -> bool:
        if at not in self._span():
            return False
        row = self._rows[at]
        return row.kind is Kind.CODE and (
            self.selected_from is None or row.file == self._rows[self.selected_from].file
        )


def _same_place(row: Row, other: Row) -> bool:
    if (row.kind, row.file, row.comment, row.note) != (other.kind, other.file, other.comment, other.note):
        return False
    if not (row.code and other.code):
        return True
    return row.code.hunk.new_start == other.code.hunk.new_start and set(other.shown[-1:]) <= set(row.shown)
