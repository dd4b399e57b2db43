"""What the Connect form says, as a provider to try and as changes to config.toml."""

import os
from collections.abc import Iterator, Mapping
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from pydantic import JsonValue, SecretStr

from squad_core.model.errors import InvalidInput
from squad_core.model.providers import PRICES, ProviderKind, ProviderSettings, kind_at
from squad_core.model.settings import ENV_PROVIDER, Settings
from squad_tui.screens.starting.connection import host_of
from squad_tui.screens.starting.presets import PRESETS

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
        names = (
            name
            for name, each in settings.providers.items()
            if each.base_url.rstrip("/") == self.address.rstrip("/") and name != ENV_PROVIDER
        )
        return next(names, "")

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
        keys = {
            "api_key": SecretStr(self.key) if self.key else None,
            "api_key_env": self.key_variable or None,
        }
        if self._has_own_key(provider):
            return provider.but(
                models=provider.models | {self.model: provider.models[self.model].but(**keys)}
            )
        return provider.but(**keys)

    def save(self, squad: "Squad", facts: Mapping[str, float]) -> bool:
        """Makes it the default. Says whether the environment lets it be used as it was saved."""
        settings = squad.settings
        provider, saved = self.provider(settings), self.saved_in(settings)
        name = saved or self._new_name(settings, provider.kind)
        overriding = os.environ.get(_KEY_OF_THE_DEFAULT, "").strip()
        if overriding and settings.default_provider not in ("", ENV_PROVIDER, name):
            raise InvalidInput(
                f"{_KEY_OF_THE_DEFAULT} holds the key of {settings.default_provider}, and would be sent to any"
                " new default. Unset it, and start agent-squad again."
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
