"""The fields for a model's context size and prices: what is known shows as a hint, and may be typed over."""

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.widgets import Input, Static

from squad_core.model.errors import InvalidInput
from squad_core.model.providers import ModelFacts
from squad_tui.dialogs.amounts import THOUSANDS, Amount
from squad_tui.dialogs.fields import Field, Line, field_of
from squad_tui.dialogs.form import wrong

_CONTEXT = Amount("context_tokens", "context size", "128k", THOUSANDS, whole=True)
_PRICES = (
    Amount("input_price", "price", "$2.50", {"": 1}, takes_zero=True),
    Amount("output_price", "price", "$10", {"": 1}, takes_zero=True),
)


class FactsFields(VerticalGroup):
    """The fields for a model's context size and prices."""

    DEFAULT_CSS = """
    FactsFields {
        & Field Line.-textual-compact { width: 12; }
        .unit { width: auto; padding: 0 2 0 1; color: $text-muted; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._lines = {each.option: Line(each.option) for each in (_CONTEXT, *_PRICES)}
        self._window, self._input, self._output = self._lines.values()
        self._facts: ModelFacts | None = None
        self._of_ollama = False

    def compose(self) -> ComposeResult:
        yield Field("Context", self._window, Static("tokens", classes="unit")).add_class("roomy")
        units = Static("in", classes="unit"), Static("out, per million tokens", classes="unit")
        yield Field("Price", self._input, units[0], self._output, units[1])

    def show(self, facts: ModelFacts | None, of_ollama: bool = False) -> None:
        """None while no model is named. `of_ollama` says that the context size is that server's own."""
        self._facts, self._of_ollama = facts, of_ollama
        known, unknown = facts or ModelFacts(), "unknown" if facts else ""
        self._window.placeholder = f"{known.context_tokens:,}" if known.context_tokens else unknown
        for line, price in (self._input, known.input_price), (self._output, known.output_price):
            line.placeholder = unknown if price is None else _dollars(price)
        self._remark()

    def clear(self) -> None:
        for line in self._lines.values():
            line.value = ""

    def typed(self) -> dict[str, float]:
        """By the names of their settings. Raises InvalidInput, with the id of the field to mend."""
        values = {}
        for amount in _CONTEXT, *_PRICES:
            if text := self._lines[amount.option].value.strip():
                try:
                    values[amount.option] = amount.read(text)
                except InvalidInput as error:
                    raise wrong(amount.option, str(error)) from None
        known = dict(self._facts or ModelFacts()) | values
        missing = [each.option for each in _PRICES if known[each.option] is None]
        if missing and any(each.option in values for each in _PRICES):
            raise wrong(missing[0], "Give both prices. With one alone, the cost stays unknown.")
        return values

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._remark()

    def _remark(self) -> None:
        field_of(self._window).say("Only OLLAMA_CONTEXT_LENGTH, at the server, raises it." * self._of_ollama)
        field_of(self._input).say("Optional. Only what you type here is saved." if self._facts else "")


def _dollars(price: float) -> str:
    """Cents, and up to two more digits where the price has them."""
    return f"${price:,.4f}".removesuffix("0").removesuffix("0")
