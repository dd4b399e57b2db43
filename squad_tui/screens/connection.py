"""How the forms name a model and the place that it runs."""

import re

from squad_core.model.errors import NoModel
from squad_core.model.settings import Settings


def host_of(url: str) -> str:
    """Without the user and password that an address may hold."""
    return re.split("[/?#]", url.partition("//")[2])[0].rpartition("@")[2]


def connected(settings: Settings, model: str = "") -> str:
    """Such as "qwen3 at localhost:11434". Empty if there is no model."""
    try:
        choice = settings.choose(model or str(settings.options.get("model", "")))
    except NoModel:
        return ""
    return f"{choice.model} at {host_of(choice.provider.base_url)}"
