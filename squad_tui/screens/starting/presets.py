"""The providers that the Connect form offers, and which of their usual key variables are set."""

import os
from typing import NamedTuple

from squad_core.model.providers import PROFILES, ProviderKind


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
            return f"${variables[0]} is set"
        if self.needs_key:
            return "needs a key" if self.address else "needs its address and a key"
        return "on this machine" if self.address else "any OpenAI-compatible server"

    @property
    def address_hint(self) -> str:
        return f"https://{'NAME.openai.azure.com/openai' if self.kind is ProviderKind.AZURE else 'HOST'}/v1"


_OF_KINDS = {kind.value: Preset(each.label, kind, each.base_url) for kind, each in PROFILES.items()}
PRESETS = {
    "ollama": _OF_KINDS["ollama"],
    "llamacpp": Preset("llama.cpp", ProviderKind.COMPATIBLE, "http://localhost:8080/v1"),
} | _OF_KINDS
