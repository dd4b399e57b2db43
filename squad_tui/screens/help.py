"""Help: what the focused pane shows, what the glyphs mean, and every key."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from squad_tui.dialogs.frame import Dialog, KeyBar
from squad_tui.panes import looks
from squad_tui.safe import safe
from squad_tui.screens.keys import LAST_KEYS, PANE_KEYS, RUN_KEYS, VIEW_KEYS
from squad_tui.widgets.deck import Deck
from squad_tui.widgets.lines import Lines


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "back", "close", id="help.close")]
    DEFAULT_CSS = """
    Help.-short > #frame, Help.-tall > #frame { width: 86; }
    Help #keys { height: auto; margin: 1 0; }
    Help #keys > Static { width: 1fr; }
    """

    def __init__(self, pane: str, about: str) -> None:
        super().__init__(f"Help · {pane}")
        self._about = about

    def compose_body(self) -> ComposeResult:
        yield Static(safe(self._about))
        with Horizontal(id="keys"):
            yield self._column("Runs", (*RUN_KEYS, *LAST_KEYS))
            yield self._column("Panes", (*PANE_KEYS, *VIEW_KEYS))
            yield self._column("Moving", (*Lines.BINDINGS, *Deck.BINDINGS))
        glyphs = {str(status): look for status, look in (*looks.STEPS.items(), *looks.RUNS.items())}
        yield Static(Content("  ").join(look.mark() + f"\xa0{name}" for name, look in glyphs.items()))

    def compose_foot(self) -> ComposeResult:
        yield KeyBar({"esc": "close"})

    def action_back(self) -> None:
        self.leave(None)

    def _column(self, title: str, bindings: Iterable[BindingType]) -> Static:
        first = {each.action: each for each in reversed(list(Binding.make_bindings(bindings)))}
        keys = [(self.app.get_key_display(each), each.description) for each in reversed(first.values())]
        size = max(len(key) for key, _ in keys) + 2
        rows = (
            Content.assemble((key.ljust(size), "bold $accent"), (does, looks.MUTED)) for key, does in keys
        )
        return Static(Content("\n").join([Content.styled(title, "bold"), *rows]))
