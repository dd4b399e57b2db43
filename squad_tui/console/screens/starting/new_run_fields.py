"""The new-run form's fields for a budget and for a workflow's inputs."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import JsonValue
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.widget import Widget
from textual.widgets import Static

from squad_core.model.contract import parse
from squad_core.model.errors import InvalidInput
from squad_core.model.options import DEFAULT_MAX_COST, DEFAULT_MAX_TOKENS, Options
from squad_core.workflows.definitions import Input, Workflow
from squad_tui import figures
from squad_tui.console.dialogs.amounts import BUDGETS
from squad_tui.console.dialogs.fields import Field, Line, Picker, TextBox
from squad_tui.console.dialogs.form import blaming
from squad_tui.console.dialogs.materials import TYPING_PAUSE_S
from squad_tui.console.link import EngineLink, start_worker
from squad_tui.console.widgets.text import safe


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
            with blaming(amount.option):
                options |= {amount.option: amount.read(line.value)} if line.value.strip() else {}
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


class TestsField(Field):
    """The field for the project's test command. It follows the project until something else is typed."""

    def __init__(self, link: EngineLink) -> None:
        self.box = TextBox("", "The project's test command, or none", "test_command")
        super().__init__("Tests", self.box)
        self._link = link
        self._offered = ""

    @property
    def typed(self) -> str | None:
        """None while it holds what was offered, which may still be another project's."""
        return None if self.box.text.strip() == self._offered else self.box.text.strip()

    def follow(self, project: Path | None) -> None:
        start_worker(self, partial(self._offer, project), exclusive=True)

    async def _offer(self, project: Path | None) -> None:
        command = ""
        if project:
            await asyncio.sleep(TYPING_PAUSE_S)
            with suppress(OSError, ValueError, RuntimeError):
                command = await asyncio.to_thread(self._link.squad.test_command, project)
        if self.typed is None and command != self._offered:
            self.box.text = self._offered = command


class WorkflowInputs(VerticalGroup):
    """One field for each input of a workflow."""

    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        numbered = enumerate(workflow.inputs.items())
        self.controls = {name: _control(f"input-{number}", each) for number, (name, each) in numbered}
        super().__init__(*(Field(name, control) for name, control in self.controls.items()))
        self.set_class(bool(self.controls), "spaced")

    @property
    def values(self) -> dict[str, str]:
        """An input that is left empty keeps its default."""
        controls = self.controls.items()
        typed = {name: each.picked if isinstance(each, Picker) else each.text for name, each in controls}
        return {name: text for name, text in typed.items() if text.strip()}


def _control(id: str, wanted: Input) -> Picker | TextBox:
    if wanted.options:
        unpicked = [] if wanted.default else [("", "Choose one", wanted.description)]
        return Picker(id, [*unpicked, *((each, each, "") for each in wanted.options)], wanted.default or "")
    default = "" if wanted.default is None else f"(default: {wanted.default or 'empty'})"
    return TextBox("", f"{wanted.description} {default}".strip(), id)
