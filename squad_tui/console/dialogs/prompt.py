"""The two general dialogs: one asks for text, the other whether to go ahead."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Button, Static

from squad_core.locales import tr
from squad_tui.console.dialogs.choices import ChoiceRow, Choices
from squad_tui.console.dialogs.fields import TextBox
from squad_tui.console.dialogs.frame import SUBMIT, Dialog, DialogButton, KeyBar
from squad_tui.console.widgets.text import safe


class Prompt(Dialog[str | None]):
    """A dialog that asks for text."""

    AUTO_FOCUS = "TextBox"
    BINDINGS: ClassVar[list[BindingType]] = [Binding(SUBMIT, "send", "Send")]
    DEFAULT_CSS = """
    Prompt.-short > #frame, Prompt.-tall > #frame { width: 76; }
    Prompt #body TextBox { min-height: 4; max-height: 12; margin-top: 1; }
    """

    def __init__(self, title: str, hint: str, text: str = "") -> None:
        super().__init__(title)
        self._hint = hint
        self._box = TextBox(text)

    @property
    def draft(self) -> str:
        return self._box.text

    def compose_body(self) -> ComposeResult:
        yield Static(safe(self._hint, "$text-muted"))
        yield self._box

    def compose_foot(self) -> ComposeResult:
        keys = {"ctrl+s": tr("send"), "enter": tr("new line"), "esc": tr("close")}
        yield KeyBar(keys, DialogButton(tr("Send"), "send", main=True))

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.action_send()

    def action_send(self) -> None:
        if self._box.text.strip():
            self.leave(self._box.text)
        else:
            self.complain(tr("There is nothing to send yet."))


class Confirm(Dialog[bool]):
    """A dialog that asks whether to go ahead."""

    AUTO_FOCUS = "Choices"
    DEFAULT_CSS = "Confirm.-short > #frame, Confirm.-tall > #frame { width: 68; }"

    def __init__(self, title: str, body: str, verb: str) -> None:
        super().__init__(title)
        self._text = body
        self._verb = verb

    def compose_body(self) -> ComposeResult:
        yield Static(safe(self._text))

    def compose_foot(self) -> ComposeResult:
        choices = [ChoiceRow("yes", self._verb, tone="warning"), ChoiceRow("no", tr("Go back"))]
        yield Choices(choices, {"esc": tr("go back")})

    def on_choices_confirmed(self, event: Choices.Confirmed) -> None:
        self.leave(event.key == "yes")

    def action_back(self) -> None:
        self.leave(False)
