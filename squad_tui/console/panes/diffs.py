"""A diff as a page of a pane, and a step's card."""

from collections.abc import Callable
from dataclasses import replace

from textual.content import Content

from squad_core.locales import tr, worded
from squad_core.model.diffs import FileDiff, parse_diff
from squad_core.model.errors import SquadError
from squad_core.model.outcomes import Card
from squad_tui.console.panes import formatting
from squad_tui.console.panes.diff_rows import TWO_COLUMNS_FROM, DiffRows, counts
from squad_tui.console.widgets.markdown import markdown
from squad_tui.console.widgets.pane_content import BLANK, Sheet, notice
from squad_tui.console.widgets.symbols import MUTED, dotted
from squad_tui.console.widgets.text import fit, safe
from squad_tui.figures import counted

_LISTED, _FIRST_LINES = 12, 60


class Diff:
    """Keeps the last diff that it fetched, since that costs a run of git."""

    def __init__(self) -> None:
        self._fetched: tuple[object, str, DiffRows] | None = None
        self._drawn: tuple[int, Sheet] | None = None

    def sheet(self, key: object, fetch: Callable[[], str], width: int, empty: str) -> Sheet:
        if not self._fetched or self._fetched[0] != key:
            try:
                text = fetch()
            except (SquadError, OSError) as error:
                return notice(tr("The diff cannot be read"), worded(error), width, "$error")
            self._fetched, self._drawn = (key, text, DiffRows(files_in(text))), None
        _, text, diff = self._fetched
        if not text:
            return notice(tr("No changes"), empty, width)
        if not self._drawn or self._drawn[0] != width:
            self._drawn = width, replace(_sheet(diff, width), source=lambda: text)
        return self._drawn[1]


def files_in(text: str) -> list[FileDiff]:
    """A diff that names no file is that of the deliverable."""
    return [file if file.path else replace(file, path="output.md") for file in parse_diff(text)]


def _sheet(diff: DiffRows, width: int) -> Sheet:
    files, listing = diff.files, []
    if len(files) > 1:
        listing = [" " + diff.entry(file, min(width, 72) - 2) for file in files[:_LISTED]]
        listing += [safe("   " + tr("and {count:,} more", count=len(files) - _LISTED), MUTED)] * (
            len(files) > _LISTED
        ) + [BLANK]
    diff.lay_out(two_columns=width >= TWO_COLUMNS_FROM)
    lines = diff.flow(width, listing)
    # Here, and not on the interface's thread, the first rows load their language's lexer.
    lines.settle(0, _FIRST_LINES)
    return Sheet(lines, [dotted(counted(len(files), "file"), counts(files))])


def card(shown: Card, width: int) -> list[Content]:
    title = safe(shown.title, "bold $accent", one_line=True).truncate(max(width - 6, 1), ellipsis=True)
    side, body = (
        Content.styled("│", "$accent"),
        markdown(formatting.prose(shown.text, most=16_000).plain, width - 4),
    )
    return [
        Content.assemble(
            ("╭─ ", "$accent"), title, (f" {'─' * (width - title.cell_length - 5)}╮", "$accent")
        ),
        *(Content.assemble(side, " ", fit(line.rstrip(), width - 4), " ", side) for line in body),
        Content.styled(f"╰{'─' * (width - 2)}╯", "$accent"),
    ]
