"""Help: what the focused pane shows, what the glyphs mean, and every key as it is bound."""

from collections.abc import Iterable
from typing import ClassVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from squad_core.locales import phrase, tr, worded
from squad_tui.console.dialogs.frame import Dialog, KeyBar
from squad_tui.console.keys import GROUPS, MOVES, Controls
from squad_tui.console.panes import formatting
from squad_tui.console.widgets.symbols import MUTED, RUNS
from squad_tui.console.widgets.text import fit, safe
from squad_tui.figures import status_word

_MOVING = phrase("Moving")
_HEADINGS: dict[str, str] = {each: each for each in (*GROUPS, _MOVING)}
_WIDE = (("Runs", "Results"), ("History", "View"), ("Panes",), ("Console", _MOVING))
_NARROW = (("Runs", "History", "Panes"), ("Console", "View", "Results", _MOVING))
_WIDE_FROM = 116


class Help(Dialog[None]):
    """The dialog that lists the keys and the symbols."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,q", "back"),
        Binding("j,down", "scroll(1)"),
        Binding("k,up", "scroll(-1)"),
    ]
    DEFAULT_CSS = """
    Help.-short > #frame, Help.-tall > #frame { width: 124; }
    Help #keys { height: auto; margin: 1 0; }
    Help #keys > Static { width: auto; margin-right: 3; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self, pane: str, about: str, controls: Controls) -> None:
        super().__init__(phrase("Help · {pane}", pane=pane))
        self._about, self._controls = about, controls

    def compose_body(self) -> ComposeResult:
        yield Static(safe(self._about))
        with Horizontal(id="keys"):
            for groups in _WIDE if self.app.size.width >= _WIDE_FROM else _NARROW:
                yield self._column(groups)
        glyphs = {str(status): symbol for status, symbol in (*formatting.STEPS.items(), *RUNS.items())}
        yield Static(
            Content("  ").join(symbol.mark() + f"\xa0{status_word(name)}" for name, symbol in glyphs.items())
        )

    def compose_foot(self) -> ComposeResult:
        yield KeyBar({"↓↑": tr("scroll"), "esc": tr("close")})

    def action_scroll(self, by: int) -> None:
        self.body.scroll_relative(y=by, animate=False)

    def _column(self, groups: Iterable[str]) -> Static:
        keys = {group: self._keys(group) for group in groups}
        size = max((cell_len(key) for rows in keys.values() for key, _ in rows), default=0) + 2
        lines: list[Content] = []
        for group, rows in keys.items():
            lines += [Content(), safe(_HEADINGS[group], "bold")]
            for key, does in rows:
                lines.append(Content.assemble(fit(safe(key, "bold $accent"), size), safe(does, MUTED)))
        return Static(Content("\n").join(lines[1:]))

    def _keys(self, group: str) -> list[tuple[str, str]]:
        controls = self._controls
        if group == _MOVING:
            titles = {id: worded(each.description).capitalize() for id, each in MOVES.items()}
        else:
            titles = {each.id: each.title for each in GROUPS[group] if controls.offered(each.id)}
        return [(key, title) for id, title in titles.items() if (key := controls.keymap.shown(id))]
