"""The field for a provider's key: pasted, or taken from a variable that the operator chooses."""

from dataclasses import dataclass

from textual import on
from textual.message import Message
from textual.widgets import Button, Input

from squad_tui.dialogs.fields import Field, Line
from squad_tui.dialogs.frame import Action
from squad_tui.screens.starting.presets import Preset

USE_VARIABLE = "ctrl+r"


class KeyField(Field):
    """The field for a provider's key, or for the variable that holds it."""

    @dataclass
    class Changed(Message):
        by_choice: bool
        """Whether a variable was chosen or given up, rather than a key typed."""

    def __init__(self) -> None:
        self.line = Line("key", password=True)
        self._button = Action("Use variable", "variable")
        super().__init__("API key", self.line, self._button)
        self.variable = ""
        """The one that the operator chose."""
        self._offered: list[str] = []
        self._hint = ""

    @property
    def key(self) -> str:
        return self.line.value.strip()

    def start_over(self, preset: Preset, saved: bool) -> None:
        """For another provider or address, to which no earlier key may go."""
        self.line.value = self.variable = ""
        self._offered = preset.set_variables
        asked = "Paste your key" if preset.needs_key else "Only if the server asks for one"
        self._hint = "The saved key, unless you paste another" if saved else asked
        self._describe()

    @on(Button.Pressed, "#variable")
    def choose_next(self) -> None:
        """Goes through the variables that are set, and then to none."""
        if self._offered:
            self.variable = self._next
            if self.variable:
                with self.line.prevent(Input.Changed):
                    self.line.value = ""
            self._describe()
            self.post_message(self.Changed(by_choice=True))

    def on_input_changed(self) -> None:
        if self.key:
            self.variable = ""
        self._describe()
        self.post_message(self.Changed(by_choice=False))

    @property
    def _next(self) -> str:
        choices = ["", *self._offered, ""]
        return choices[choices.index(self.variable) + 1]

    def _describe(self) -> None:
        self._button.display = bool(self._offered)
        self._button.label = (
            "Use variable" if not self.variable else "Use the next" if self._next else "Do not use"
        )
        self.line.placeholder = f"From ${self.variable}" if self.variable else self._hint
        if self.variable:
            self.say(f"✔ config.toml will name ${self.variable}, and hold no key.", "$success")
        elif self._offered and not self.key:
            self.say(f"${self._next} is set. Press {USE_VARIABLE} to use it.", "$accent")
        else:
            self.say("Kept in config.toml, which only you can read.")
