"""What a child process inherits."""

import os
from collections.abc import Collection

_WITHHELD = frozenset({"AGENT_SQUAD_LLM_API_KEY", "AGENT_SQUAD_TOKEN", "AGENT_SQUAD_AGENT_TOKEN"})


def without_secrets(secrets: Collection[str]) -> dict[str, str]:
    """This process's environment, less its keys and tokens, under whichever name they appear."""
    hidden = {each.strip() for each in (*secrets, *(os.environ.get(name, "") for name in _WITHHELD))} - {""}
    return {
        name: value
        for name, value in os.environ.items()
        if name not in _WITHHELD and not any(_holds(value, secret) for secret in hidden)
    }


def _holds(value: str, secret: str) -> bool:
    """A local server's placeholder of a key, such as "x", would be found inside every value."""
    return value.strip() == secret or (len(secret) >= 8 and secret in value)
