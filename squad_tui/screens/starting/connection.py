"""How the forms name a model and the place that it runs."""

import re
from collections.abc import Iterable

from textual.content import Content

from squad_core.model.errors import NoModel
from squad_core.model.plugins import BUILT_IN_AGENT
from squad_core.model.roles import Role
from squad_core.model.settings import Settings
from squad_tui.safe import safe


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


def destination(
    settings: Settings, roles: Iterable[Role], backend: str, model: str, planner: str
) -> tuple[Content, str]:
    """Where the goal and the materials go, and remarks: a role may name a model of its own."""
    first = connected(settings, model)
    if backend not in ("", BUILT_IN_AGENT):
        plans = first and (planner or settings.options.get("planner")) == "llm"
        line = safe(f"The goal and materials go to the {backend} backend.", "$text-muted")
        return line, f"Planning sends them to {first}." if plans else ""
    others = {connected(settings, role.model) for role in roles if role.model} - {"", first}
    remarks = ["The goal and materials are sent there."] if first else []
    remarks += [f"Some roles send them to {other}." for other in sorted(others)]
    line = safe("● ", "$success") + safe(first) if first else safe("▲ No model is connected.", "$warning")
    return line, "\n".join(remarks)
