"""Unified diffs in color, and a step's card."""

from collections.abc import Callable
from dataclasses import replace

from textual.content import Content

from squad_core.model.errors import SquadError
from squad_core.model.outcomes import Card
from squad_tui.console.panes import formatting
from squad_tui.console.widgets.markdown import markdown
from squad_tui.console.widgets.pane_content import BLANK, Flow, Sheet, notice
from squad_tui.console.widgets.symbols import FAINT, MUTED
from squad_tui.console.widgets.text import fit, hang, safe

SHOWN_LINES, _LINE_CHARS = 20_000, 2000
_CHANGES = {"+": "$success", "-": "$error", " ": MUTED}


class Diff:
    """Keeps the last diff that it fetched, since that costs a run of git."""

    def __init__(self) -> None:
        self._fetched: tuple[object, str] | None = None

    def sheet(self, key: object, fetch: Callable[[], str], width: int, empty: str) -> Sheet:
        if not self._fetched or self._fetched[0] != key:
            try:
                self._fetched = key, fetch()
            except (SquadError, OSError) as error:
                return notice("The diff cannot be read", str(error), width, "$error")
        text = self._fetched[1]
        return (
            replace(_sheet(text, width), source=lambda: text) if text else notice("No changes", empty, width)
        )


def _sheet(text: str, width: int) -> Sheet:
    rows: list[tuple[str, str]] = []
    in_hunk, added, removed = False, 0, 0
    for line in text.removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            in_hunk = False
            rows.append(("file", line.rpartition(" b/")[2] if " b/" in line else line[11:]))
        elif line.startswith("@@"):
            in_hunk = True
            rows.append(("hunk", line))
        elif in_hunk and line[:1] in _CHANGES:
            added, removed = added + (line[0] == "+"), removed + (line[0] == "-")
            rows.append((line[0], line[1:]))
        elif not line.startswith(("index ", "--- ", "+++ ")):
            rows.append(("note", line))
    if len(rows) > SHOWN_LINES:
        rows[SHOWN_LINES:] = [("note", f"… {len(rows) - SHOWN_LINES:,} more lines are not shown")]
    totals = Content.assemble((f"+{added:,}", "$success"), " ", (f"−{removed:,}", "$error"))
    lines = Flow(
        len(rows), lambda index: _lines(*rows[index], width, not index), lambda index: rows[index][1]
    )
    return Sheet(lines, [totals])


def _lines(kind: str, text: str, width: int, first: bool) -> list[Content]:
    text = text[:_LINE_CHARS] + "…" * (len(text) > _LINE_CHARS)
    if kind == "file":
        return [*[BLANK] * (not first), formatting.heading(text, width)]
    if kind not in _CHANGES:
        return hang(BLANK, safe(text, "$accent" if kind == "hunk" else FAINT), width)
    color = _CHANGES[kind]
    lines = hang(Content.styled(f"{kind} ", color), safe(text.removesuffix("\r"), color), width)
    if kind == " ":
        return lines
    return [
        line.pad_right(max(width - line.cell_length, 0)).stylize_before(f"on {color} 10%") for line in lines
    ]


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
