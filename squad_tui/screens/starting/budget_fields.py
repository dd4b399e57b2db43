"""The new-run form's budget, and a line on the budget that holds while its fields are empty."""

from collections.abc import Mapping

from pydantic import JsonValue
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.widget import Widget
from textual.widgets import Static

from squad_core.model.contract import parse
from squad_core.model.errors import InvalidInput
from squad_core.model.options import DEFAULT_MAX_COST, DEFAULT_MAX_TOKENS, Options
from squad_tui import figures
from squad_tui.dialogs.amounts import BUDGETS
from squad_tui.dialogs.fields import Field, Line
from squad_tui.dialogs.form import wrong
from squad_tui.safe import safe


class BudgetFields(VerticalGroup):
    """The fields that limit a new run's tokens, cost and time."""

    DEFAULT_CSS = "BudgetFields > Static { margin-left: 12; color: $text-muted; }"

    def __init__(self) -> None:
        super().__init__(classes="spaced budget")
        self._lines = [(each, Line(each.option, f"e.g. {each.example}")) for each in BUDGETS]
        self._in_force = Static()
        self._inherited: Mapping[str, object] = {}

    def compose(self) -> ComposeResult:
        controls: list[Widget] = []
        for amount, line in self._lines:
            controls += [Static(amount.label, classes="unit"), line]
        yield Field("Budget", *controls)
        yield self._in_force

    def inherit(self, options: Mapping[str, object]) -> None:
        """The options that the run has from config.toml and its blueprint."""
        self._inherited = options
        self.on_input_changed()

    def typed(self) -> dict[str, JsonValue]:
        options: dict[str, JsonValue] = {}
        for amount, line in self._lines:
            try:
                options |= {amount.option: amount.read(line.value)} if line.value.strip() else {}
            except InvalidInput as error:
                raise wrong(amount.option, str(error)) from None
        return options

    def on_input_changed(self) -> None:
        try:
            words = _in_words(parse(Options, {**self._inherited, **self.typed()}, "The options"))
        except InvalidInput:
            words = ""
        self._in_force.update(safe(words))


def _in_words(options: Options) -> str:
    if options.has_default_budget:
        tokens = figures.round_amount(DEFAULT_MAX_TOKENS)
        return f"Default: ${DEFAULT_MAX_COST}, or {tokens} tokens at an unknown price. 0 lifts it."
    limits = [f"${options.max_cost:,.2f}"] if options.max_cost else []
    limits += [f"{figures.round_amount(options.max_tokens)} tokens"] if options.max_tokens else []
    if limits:
        return f"Up to {' or '.join(limits)}. 0 lifts a limit."
    by_condition = any(each.max_cost or each.max_tokens for each in options.limits())
    return "As the option stop_when says." if by_condition else "No limit on tokens or cost."
