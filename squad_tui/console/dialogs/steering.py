"""The dialog that asks for steering: what to say, to whom, and whether it can wait."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Button, Static

from squad_core.locales import phrase, tr
from squad_tui.console.dialogs.frame import DialogButton, KeyBar
from squad_tui.console.dialogs.prompt import Prompt
from squad_tui.console.widgets.symbols import MUTED
from squad_tui.console.widgets.text import fit, safe

_LABEL_CELLS = 44
_TO_STEP = phrase("This step alone reads it, before its next model call or when it starts.")
_TO_ALL = phrase(
    "Working agents read it before their next model call, and so does every step that starts later."
)


class SteeringPrompt(Prompt):
    """Once it is left with text, `step` and `now` say how to send that."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+n", "send_now", "Send now", priority=True),
        Binding("ctrl+t", "switch", "To whom", priority=True),
    ]
    DEFAULT_CSS = "SteeringPrompt #to { margin-bottom: 1; }"

    def __init__(self, title: str, problem: str, text: str, targets: dict[str, str], step: str) -> None:
        """`targets` has a label by step, and by an empty id for all agents."""
        super().__init__(title, problem, text)
        self.step, self.now = step, False
        self._targets = targets
        self._to, self._about = Static(id="to"), Static()

    def compose_body(self) -> ComposeResult:
        self._show_target()
        yield from (self._to, self._about, self._box)

    def compose_foot(self) -> ComposeResult:
        keys = {"ctrl+s": tr("send"), "ctrl+n": tr("send now")} | (
            {"ctrl+t": tr("to whom")} if len(self._targets) > 1 else {"esc": tr("close")}
        )
        yield KeyBar(keys, DialogButton(tr("Now"), "now"), DialogButton(tr("Send"), "send", main=True))

    def on_button_pressed(self, event: Button.Pressed) -> None:
        event.prevent_default()
        self._send(now=event.button.id == "now")

    def action_send(self) -> None:
        self._send(now=False)

    def action_send_now(self) -> None:
        self._send(now=True)

    def action_switch(self) -> None:
        self.step = next((each for each in self._targets if each != self.step), self.step)
        self._show_target()

    def _send(self, now: bool) -> None:
        self.now = now
        super().action_send()

    def _show_target(self) -> None:
        shown = [safe(tr("Send to"), MUTED)]
        for step, label in self._targets.items():
            mark, style = ("●", "bold $accent") if step == self.step else ("○", MUTED)
            shown.append(fit(safe(f"{mark} {label}", style, one_line=True), _LABEL_CELLS).rstrip())
        self._to.update(Content("  ").join(shown))
        about = tr(
            "{value} “Now” also cuts off the reply or command in flight.",
            value=_TO_STEP if self.step else _TO_ALL,
        )
        self._about.update(safe(self._hint or about, MUTED))
