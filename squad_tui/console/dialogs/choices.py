"""A list of choices that takes two deliberate acts: move to one, then confirm it.

No key that occurs in prose moves to a choice, and each one lets go of the choice that was moved to. Nor does a
move that was typed before the choices could be seen.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual import events, on
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.timer import Timer
from textual.widgets import Button, Static

from squad_core.locales import tr
from squad_core.model.gate_descriptions import Tone
from squad_tui.console.dialogs.frame import DialogButton, KeyBar
from squad_tui.console.widgets.text import safe

HELD_S = 20.0
"""A choice that is left this long is let go, so that a stray Enter later finds nothing to confirm."""
_PAUSE_S = 0.5


class ChoiceRow(NamedTuple):
    key: str
    label: str
    meaning: str = ""
    tone: Tone = ""


class _Row(HorizontalGroup):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    _Row {
        & > .mark { width: 3; padding-left: 1; color: $text-muted; }
        & > .label { text-style: bold; max-width: 60%; }
        & > .meaning { width: 1fr; color: $text-muted; }
        &:hover { background: $foreground 6%; }
        &.held > .meaning { color: $foreground; }
        &.held.primary { background: $primary 22%; & > .mark { color: $primary; } }
        &.held.success { background: $success 22%; & > .mark { color: $success; } }
        &.held.warning { background: $warning 22%; & > .mark { color: $warning; } }
        &.held.error { background: $error 22%; & > .mark { color: $error; } }
    }
    """

    def __init__(self, choice: ChoiceRow, label_width: int) -> None:
        self.mark = Static("○", classes="mark")
        label = Static(safe(choice.label, one_line=True), classes="label")
        label.styles.width = label_width
        meaning = Static(safe(choice.meaning), classes="meaning")
        super().__init__(self.mark, label, meaning, classes=choice.tone or "primary")

    def on_click(self) -> None:
        choices = self.query_ancestor(Choices)
        choices.focus()
        choices.hold(choices.rows.index(self))


class Choices(VerticalGroup, can_focus=True):
    DEFAULT_CSS = """
    Choices {
        &:focus .mark { color: $accent; }
        & > KeyBar { margin-top: 1; }
    }
    """

    @dataclass
    class Confirmed(Message):
        key: str

    class LeftUpward(Message):
        """Up was pressed with no choice above."""

    def __init__(self, choices: Sequence[ChoiceRow], keys: dict[str, str]) -> None:
        super().__init__()
        self.choices = choices
        width = max(safe(each.label, one_line=True).cell_length for each in choices) + 3
        self.rows = [_Row(each, width) for each in choices]
        self.held: int | None = None
        self._keys = {"↓↑": tr("choose"), "enter": tr("confirm"), **keys}
        self._button = DialogButton(tr("Confirm"), "confirm", main=True)
        self._button.can_focus, self._button.disabled = False, True
        self._expiry: Timer | None = None
        self._drawn_at = math.inf
        self._deaf_until = 0.0

    def compose(self) -> ComposeResult:
        yield from self.rows
        yield KeyBar(self._keys, self._button)

    def on_mount(self) -> None:
        self.watch(self.app, "app_focus", self.let_go, init=False)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._drawn_at = min(self._drawn_at, time.monotonic())
        return super().render_lines(crop)

    def hold(self, index: int | None) -> None:
        self.held = index
        for at, row in enumerate(self.rows):
            row.set_class(at == index, "held")
            row.mark.update("●" if at == index else "○", layout=False)
        self._button.disabled = index is None
        if self._expiry:
            self._expiry.stop()
        self._expiry = None if index is None else self.set_timer(HELD_S, self.let_go)

    @on(events.Blur)
    @on(events.Paste)
    def let_go(self) -> None:
        if self.held is not None:
            self.hold(None)

    def on_key(self, event: events.Key) -> None:
        # Handled here, in the order typed: a binding runs only after its key has bubbled up to the app.
        moves = event.key in ("up", "down")
        if event.time < self._deaf_until or (moves and event.time < self._drawn_at):
            # The keys that follow go too, or a count of moves would end on another choice than was meant.
            self._deaf_until = max(event.time, min(self._drawn_at, time.monotonic())) + _PAUSE_S
            self.let_go()
        if moves and event.time >= self._deaf_until:
            self._move(1 if event.key == "down" else -1)
        elif event.key == "enter":
            # Left to bubble, it would reach the bindings of the screen that this one uncovers.
            event.stop()
            self._confirm()
        elif event.key not in ("pageup", "pagedown"):
            self.let_go()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        event.stop()
        self._confirm()

    def _move(self, by: int) -> None:
        """It does not wrap: Up and Enter, the shell's way to repeat a command, must choose nothing."""
        index = (-1 if self.held is None else self.held) + by
        self.hold(min(index, len(self.rows) - 1) if index >= 0 else None)
        if index < 0:
            self.post_message(self.LeftUpward())

    def _confirm(self) -> None:
        if self.held is not None:
            self.post_message(self.Confirmed(self.choices[self.held].key))
            self.let_go()
