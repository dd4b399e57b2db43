"""The providers that the forms offer, how they name one, and the one that is being connected."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from pydantic import JsonValue, SecretStr
from textual.content import Content

from squad_core.locales import phrase, tr
from squad_core.model.errors import InvalidInput, NoModel
from squad_core.model.plugins import BUILT_IN_AGENT
from squad_core.model.providers import PRICES, PROFILES, ProviderKind, ProviderSettings, kind_at
from squad_core.model.roles import Role
from squad_core.model.settings import ENV_PROVIDER, Settings
from squad_tui.console.widgets.text import safe


class Preset(NamedTuple):
    """A provider that the Connect form offers."""

    label: str
    kind: ProviderKind
    address: str

    @property
    def needs_key(self) -> bool:
        return PROFILES[self.kind].needs_key

    @property
    def set_variables(self) -> list[str]:
        """Their names alone. No value is used until the operator chooses its variable."""
        return [name for name in PROFILES[self.kind].key_variables if os.environ.get(name, "").strip()]

    @property
    def about(self) -> str:
        if variables := self.set_variables:
            return tr("${variable} is set", variable=variables[0])
        if self.needs_key:
            return tr("needs a key") if self.address else tr("needs its address and a key")
        return tr("on this machine") if self.address else tr("any OpenAI-compatible server")

    @property
    def address_hint(self) -> str:
        return f"https://{'NAME.openai.azure.com/openai' if self.kind is ProviderKind.AZURE else 'HOST'}/v1"


_OF_KINDS = {kind.value: Preset(each.label, kind, each.base_url) for kind, each in PROFILES.items()}
PRESETS = {
    "ollama": _OF_KINDS["ollama"],
    "llamacpp": Preset("llama.cpp", ProviderKind.COMPATIBLE, "http://localhost:8080/v1"),
} | _OF_KINDS
PRESETS["compatible"] = PRESETS["compatible"]._replace(label=phrase("Another"))


def host_of(url: str) -> str:
    """Without the user and password that an address may hold."""
    return re.split("[/?#]", url.partition("//")[2])[0].rpartition("@")[2]


def connected(settings: Settings, model: str = "") -> str:
    """Such as "qwen3 at localhost:11434". Empty if there is no model."""
    try:
        choice = settings.choose(model or str(settings.options.get("model", "")))
    except NoModel:
        return ""
    return tr("{model} at {host}", model=choice.model, host=host_of(choice.provider.base_url))


def destination(
    settings: Settings, roles: Iterable[Role], backend: str, model: str, planner: str
) -> tuple[Content, str]:
    """Where the goal and the materials go, and remarks: a role may name a model of its own."""
    first = connected(settings, model)
    if backend not in ("", BUILT_IN_AGENT):
        plans = first and planner == "llm"
        line = safe(tr("The goal and materials go to the {backend} backend.", backend=backend), "$text-muted")
        return line, tr("Planning sends them to {model}.", model=first) if plans else ""
    others = {connected(settings, role.model) for role in roles if role.model} - {"", first}
    remarks = [tr("The goal and materials are sent there.")] if first else []
    remarks += [tr("Some roles send them to {model}.", model=other) for other in sorted(others)]
    line = (
        safe("● ", "$success") + safe(first)
        if first
        else safe(f"▲ {tr('No model is connected.')}", "$warning")
    )
    return line, "\n".join(remarks)


if TYPE_CHECKING:
    from squad_core.squad import Squad

_KEY_OF_THE_DEFAULT = "AGENT_SQUAD_LLM_API_KEY"
_Change = tuple[tuple[str, ...], JsonValue]


class ProviderDraft(NamedTuple):
    """The provider that the Connect form describes, not yet saved."""

    preset: str
    address: str
    model: str
    key: str
    key_variable: str

    def saved_in(self, settings: Settings) -> str:
        """The name of the provider in config.toml at this very address. Its key goes nowhere else."""
        address = self.address.rstrip("/")
        names = (name for name, each in settings.providers.items() if each.base_url.rstrip("/") == address)
        return next((name for name in names if name != ENV_PROVIDER), "")

    def provider(self, settings: Settings) -> ProviderSettings:
        """The saved one at this address, if there is one, with the form laid over it."""
        saved = settings.providers.get(self.saved_in(settings))
        provider = saved or ProviderSettings(base_url=self.address, kind=kind_at(self.address))
        # "Another" names no kind, and so leaves it to the file or the host.
        if self.preset != ProviderKind.COMPATIBLE:
            provider = provider.but(kind=PRESETS[self.preset].kind)
        provider = provider.with_default_model(self.model)
        if not (self.key or self.key_variable):
            return provider
        key, variable = SecretStr(self.key) if self.key else None, self.key_variable or None
        if self._has_own_key(provider):
            own = provider.models[self.model].but(api_key=key, api_key_env=variable)
            return provider.but(models=provider.models | {self.model: own})
        return provider.but(api_key=key, api_key_env=variable)

    def save(self, squad: "Squad", facts: Mapping[str, float]) -> bool:
        """Makes it the default. Says whether the environment lets it be used as it was saved."""
        settings = squad.settings
        provider, saved = self.provider(settings), self.saved_in(settings)
        name = saved or self._new_name(settings, provider.kind)
        overriding = os.environ.get(_KEY_OF_THE_DEFAULT, "").strip()
        if overriding and settings.default_provider not in ("", ENV_PROVIDER, name):
            raise InvalidInput(
                phrase(
                    "{variable} holds the key of {provider}, and would be sent to any"
                    " new default. Unset it, and start agent-squad again.",
                    variable=_KEY_OF_THE_DEFAULT,
                    provider=settings.default_provider,
                )
            )
        changes: list[_Change] = [*self._changes(provider)] if saved else [((), self._table(provider))]
        changes += [(("models", self.model, fact), value) for fact, value in facts.items()]
        for path, value in changes:
            squad.save_setting(("providers", name, *path), value)
        squad.save_setting(("provider",), name)
        if "planner" not in settings.options:
            squad.save_setting(("options", "planner"), "llm")
        choice = squad.settings.choose()
        other_key = overriding not in ("", self.key) and (self.key or self.key_variable)
        return (choice.provider_name, choice.model) == (name, self.model) and not other_key

    def _table(self, provider: ProviderSettings) -> JsonValue:
        address = None if self.address == provider.profile.base_url else self.address
        return {"kind": provider.kind.value, "base_url": address, "model": self.model, **self._keys}

    def _changes(self, provider: ProviderSettings) -> Iterator[_Change]:
        """The file is valid after each, and no price is ever the wrong model's. Other settings stay."""
        yield ("base_url",), provider.base_url
        yield ("kind",), provider.kind.value
        if self.key or self.key_variable:
            table = ("models", self.model) if self._has_own_key(provider) else ()
            yield from (((*table, name), value) for name, value in self._keys.items())
        for model, own in provider.models.items():
            prices = {name: value for name, value in own if name in PRICES and value is not None}
            yield from ((("models", model, name), value) for name, value in prices.items())
        yield from (((name,), None) for name, value in provider if name in PRICES and value is None)
        yield ("model",), self.model

    @property
    def _keys(self) -> dict[str, JsonValue]:
        return {"api_key": self.key or None, "api_key_env": self.key_variable or None}

    def _has_own_key(self, provider: ProviderSettings) -> bool:
        own = provider.models.get(self.model)
        return bool(own and (own.api_key or own.api_key_env))

    def _new_name(self, settings: Settings, kind: ProviderKind) -> str:
        host = host_of(self.address)
        usual = self.preset if self.address == PRESETS[self.preset].address else host
        names = (usual if kind is ProviderKind.COMPATIBLE else kind.value, host)
        taken = {*settings.providers, ENV_PROVIDER}
        numbered = (name for number in count(2) if (name := f"{host}-{number}") not in taken)
        return next((name for name in names if name not in taken), "") or next(numbered)
