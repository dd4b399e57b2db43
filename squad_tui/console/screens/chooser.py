"""A list to pick from, which typing narrows: the command palette, a project, the role that gets a mail."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from squad_core.api.project_names import project_name
from squad_core.locales import LANGUAGES, Phrase, tr, worded
from squad_tui.console.dialogs.fields import Line
from squad_tui.console.dialogs.frame import KeyBar
from squad_tui.console.dialogs.lists import ListDialog
from squad_tui.console.widgets.pane_content import Drawn, Sheet, notice
from squad_tui.console.widgets.text import safe, spread
from squad_tui.figures import counted


class Option(NamedTuple):
    value: str
    text: str
    """A phrase is found by its words in any language."""
    note: str = ""
    also: str = ""
    """More words that find it."""


class Chooser(ListDialog[str]):
    """A dialog that picks one option from a list that typing narrows."""

    AUTO_FOCUS = "Line"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", priority=False)]
    DEFAULT_CSS = """
    Chooser.-short > #frame, Chooser.-tall > #frame { width: 72; }
    Chooser #rows { margin-top: 1; }
    """

    def __init__(self, title: str, hint: str, options: Sequence[Option]) -> None:
        super().__init__(title)
        self._options = options
        self._box = Line("words", worded(hint))
        self._words: list[str] = []
        # The box keeps the keyboard, and the list is drawn as if it had it too.
        self.rows.can_focus, self.rows.has_focus = False, True

    def compose_body(self) -> ComposeResult:
        yield from (self._box, self.rows)

    def compose_foot(self) -> ComposeResult:
        yield KeyBar({"↓↑": tr("move"), "enter": tr("choose"), "esc": tr("close")})

    def on_input_changed(self) -> None:
        self.redraw()

    def on_input_submitted(self) -> None:
        self.action_choose()

    def sheet(self, width: int) -> Sheet:
        if (words := self._box.value.casefold().split()) != self._words:
            self._words, self.current = words, None
        found = [each for each in self._options if _holds(each, words)]
        if not found:
            return notice(tr("Nothing matches"), tr("Only what applies now is listed."), width)
        if words:
            found.sort(key=lambda each: not worded(each.text).casefold().startswith(words[0]))

        def line(index: int) -> Content:
            option = found[index]
            note = safe(f"{worded(option.note)} ", "$accent", one_line=True)
            return spread(safe(f" {worded(option.text)}", one_line=True), note, width)

        return Sheet(Drawn(len(found), line), keys=[each.value for each in found], topic=tuple(words))

    def chosen(self, key: str) -> str:
        return key


def _holds(option: Option, words: list[str]) -> bool:
    names = map(option.text.said_in, LANGUAGES) if isinstance(option.text, Phrase) else [option.text]
    text = " ".join([*names, option.also]).casefold()
    return all(word in text for word in words)


def project_chooser(paths: Iterable[str], noun: str) -> Chooser:
    """Picks a project's path, or "" for all. `paths` has one for each run or gate, which is what `noun` calls them."""
    counts = Counter(paths)
    options = [Option("", tr("All projects"), counted(counts.total(), noun))]
    options += [
        Option(path, f"{project_name(path)}  {os.path.dirname(path)}", counted(count, noun))
        for path, count in counts.items()
        if path
    ]
    return Chooser(tr("Project"), tr("Type a project"), options)
