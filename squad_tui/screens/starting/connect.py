"""The form that connects a model. It contacts an endpoint only when the operator asks."""

import asyncio
from typing import ClassVar, NamedTuple

from pydantic import JsonValue, SecretStr
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Button, Input, OptionList, Select, Static

from squad_core.model.errors import SquadError
from squad_core.model.providers import ProviderSettings
from squad_core.workspace.config import ENV_PROVIDER
from squad_tui.dialogs.fields import Field, Line, Picker, field_of
from squad_tui.dialogs.frame import SUBMIT, Action, Dialog, KeyBar
from squad_tui.figures import counted
from squad_tui.link import Link
from squad_tui.safe import safe
from squad_tui.screens.starting.connection import host_of
from squad_tui.visible import visible


class Endpoint(NamedTuple):
    label: str
    about: str
    url: str = ""
    needs_key: bool = False


ENDPOINTS = {
    "ollama": Endpoint("Ollama", "on this machine", "http://localhost:11434/v1"),
    "llamacpp": Endpoint("llama.cpp", "on this machine", "http://localhost:8080/v1"),
    "openai": Endpoint("OpenAI", "needs a key", "https://api.openai.com/v1", True),
    "deepseek": Endpoint("DeepSeek", "needs a key", "https://api.deepseek.com/v1", True),
    "": Endpoint("Another", "any OpenAI-compatible server"),
}
_KEY_REMARK = "Kept in config.toml, which only you can read."


class Connect(Dialog[bool]):
    """Dismisses with whether a provider was saved."""

    AUTO_FOCUS = "#endpoint"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+l", "list", "List models"),
        Binding("ctrl+t", "test", "Test"),
        Binding(SUBMIT, "save", "Save"),
    ]
    DEFAULT_CSS = """
    Connect {
        &.-short > #frame, &.-tall > #frame { width: 80; }
        Field { margin-bottom: 1; }
        Field:last-child { margin-bottom: 0; }
        Field Action { margin-left: 1; width: 15; }
        #verdict { width: 1fr; padding: 0 1; }
        #body #models {
            display: none;
            max-height: 6;
            margin: 0 0 1 11;
            padding: 0 1;
            background: $foreground 7%;
            scrollbar-size-vertical: 1;
        }
    }
    """

    def __init__(self, link: Link) -> None:
        super().__init__("Connect a model")
        self._link = link
        self._endpoint = Picker(
            "endpoint", [(key, each.label, each.about) for key, each in ENDPOINTS.items()]
        )
        self._address = Line("address", "https://HOST/v1")
        self._key = Line("key", password=True)
        self._model = Line("model", "Type its name, or list them")
        self._models = OptionList(id="models", compact=True)
        self._verdict = Static(id="verdict")
        self._listed: list[str] = []
        self._offered: list[str] = []

    def compose_body(self) -> ComposeResult:
        yield Field("Endpoint", self._endpoint)
        yield Field("Address", self._address)
        yield Field("API key", self._key)
        yield Field("Model", self._model, Action("List models", "list"))
        yield self._models
        yield Field("Tool call", self._verdict, Action("Test", "test"))

    def compose_foot(self) -> ComposeResult:
        keys = {"ctrl+l": "list", "ctrl+t": "test", "ctrl+s": "save", "esc": "close"}
        yield KeyBar(keys, Action("Save as default", "save", main=True))

    def on_mount(self) -> None:
        field_of(self._key).say(_KEY_REMARK)

    @on(Select.Changed)
    def _fill_in(self) -> None:
        endpoint = ENDPOINTS[self._endpoint.picked]
        self._address.value = endpoint.url
        # One provider's key must not go to another.
        self._key.value = self._model.value = ""
        self._key.placeholder = "Paste your key" if endpoint.needs_key else "Only if the server asks for one"

    @on(Input.Changed)
    def _forget_what_no_longer_holds(self, event: Input.Changed) -> None:
        self.workers.cancel_group(self, "test")
        self._verdict.update(safe("Not tested. Agents need tool calls.", "$text-muted"))
        if event.input is self._address:
            self.workers.cancel_group(self, "list")
            self._listed = []
            field_of(self._address).say()
        field_of(self._model).say()
        self._offer(self._model.value.strip())

    def _offer(self, typed: str) -> None:
        matching = [name for name in self._listed if typed.casefold() in name.casefold()]
        self._offered = [] if typed in self._listed else matching
        self._models.set_options([safe(name, one_line=True) for name in self._offered])
        self._models.display = bool(self._offered)

    @on(OptionList.OptionSelected, "#models")
    def _take_model(self, event: OptionList.OptionSelected) -> None:
        self._model.value = self._offered[event.option_index]
        self._offer(self._model.value)
        self.query_one("#test").focus()

    def on_input_submitted(self) -> None:
        self.focus_next()

    def _saved(self) -> tuple[str, ProviderSettings] | None:
        """The provider in config.toml at this very address. Its key goes nowhere else."""
        address = self._address.value.strip()
        providers = self._link.squad.settings.providers.items()
        return next(
            (each for each in providers if each[1].base_url == address and each[0] != ENV_PROVIDER), None
        )

    def _provider(self, with_model: bool) -> ProviderSettings | None:
        """What the form says, or None after pointing at what is missing."""
        self.complain("")
        address, key, model = (each.value.strip() for each in (self._address, self._key, self._model))
        try:
            saved = self._saved()
        except SquadError as error:
            self.complain(f"✖ {error}")
            return None
        provider = (saved[1] if saved else ProviderSettings(base_url=address)).but(model=model)
        provider = provider.but(api_key=SecretStr(key)) if key else provider
        if not address.lower().startswith(("http://", "https://")):
            missing, problem = self._address, "Give an address that starts with http:// or https://."
        elif ENDPOINTS[self._endpoint.picked].needs_key and not provider.api_key:
            missing, problem = self._key, "This endpoint needs a key."
        elif with_model and not model:
            missing, problem = self._model, "Name a model, or list them and pick one."
        else:
            field_of(self._key).say(_KEY_REMARK)
            return provider
        field_of(missing).complain(problem)
        missing.focus()
        return None

    @on(Button.Pressed, "#list")
    def action_list(self) -> None:
        if provider := self._provider(with_model=False):
            self.run_worker(self._list(provider), group="list", exclusive=True)

    async def _list(self, provider: ProviderSettings) -> None:
        field = field_of(self._model)
        field.say("Asking the server…")
        try:
            names = await self._link.call(lambda squad: squad.list_models(provider))
        except SquadError as error:
            field.complain(str(error))
            return
        # The text field draws its value as it is, so a name with controls in it cannot be offered.
        self._listed = [name for name in names if name == visible(name, one_line=True)]
        self._offer("")
        if self._listed:
            field.say(f"{counted(len(self._listed), 'model')}. Pick one, or type to narrow the list.")
            self._models.highlighted = 0
            self._models.focus()
        else:
            field.say("▲ The server has no models. Load one there, then list again.", "$warning")

    @on(Button.Pressed, "#test")
    def action_test(self) -> None:
        if provider := self._provider(with_model=True):
            self.run_worker(self._test(provider), group="test", exclusive=True)

    async def _test(self, provider: ProviderSettings) -> None:
        self._verdict.update(safe("Asking. A local model can take a minute…", "$text-muted"))
        try:
            probe = await self._link.call(lambda squad: squad.probe_model(provider))
        except SquadError as error:
            self._verdict.update(safe(f"✖ {error}", "$error"))
            return
        if probe.calls_tools:
            self._verdict.update(safe(f"✔ It called the tool, in {probe.seconds:.1f} s.", "$success"))
            self.query_one("#save").focus()
        else:
            words = "▲ It answered in words and called no tool. Agents on it may not read or write files."
            self._verdict.update(safe(words, "$warning"))

    @on(Button.Pressed, "#save")
    def action_save(self) -> None:
        if provider := self._provider(with_model=True):
            self.run_worker(self._save(provider, self._key.value.strip()), group="save", exclusive=True)

    async def _save(self, provider: ProviderSettings, key: str) -> None:
        try:
            in_use = await asyncio.to_thread(self._write, provider, key, self._endpoint.picked)
        except SquadError as error:
            self.complain(f"✖ {error}")
            return
        if in_use:
            self.notify(visible(f"{provider.model} is now the default model."), markup=False)
        else:
            self.notify("Saved, but the AGENT_SQUAD_LLM_ variables come first while set.", severity="warning")
        self.leave(True)

    def _write(self, provider: ProviderSettings, key: str, endpoint: str) -> bool:
        """Says whether the environment lets the saved model be used."""
        squad = self._link.squad
        values: dict[str, JsonValue] = {"model": provider.model, **({"api_key": key} if key else {})}
        if saved := self._saved():
            # Its prices and limits stay.
            name = saved[0]
            for field, value in values.items():
                squad.save_setting(("providers", name, field), value)
        else:
            usual = provider.base_url == ENDPOINTS[endpoint].url and endpoint not in squad.settings.providers
            name = endpoint if usual else host_of(provider.base_url)
            squad.save_setting(("providers", name), {"base_url": provider.base_url, **values})
        squad.save_setting(("provider",), name)
        if "planner" not in squad.settings.options:
            squad.save_setting(("options", "planner"), "llm")
        choice = squad.settings.choose()
        return (choice.provider_name, choice.model) == (name, provider.model)

    def action_back(self) -> None:
        self.leave(False)
