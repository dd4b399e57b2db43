"""One strict mock for each kind of provider, on loopback.

    with serve("deepseek", [Turn(calls=[("read_file", {"path": "TASK.md"})]), "Done."]) as server:
        ...  # use server.url, server.key and server.model
    assert not server.refused and not server.ignored

The script is a list, or a function from an `Asked` to one item: text, a `Turn` or a `Trouble`. A request that
the real provider refuses is refused in its words, is noted in `refused`, and takes nothing from the script. A
mistake that the real one lets pass in silence is noted in `ignored`.
"""

from tests.providers.base import Asked, Mock, Trouble, Turn
from tests.providers.gemini import Gemini
from tests.providers.hosted import DeepSeek, Moonshot, Qwen, Zhipu
from tests.providers.local import Compatible, Ollama
from tests.providers.messages import Anthropic
from tests.providers.openrouter import OpenRouter
from tests.providers.responses import Azure, OpenAI

__all__ = ["KINDS", "Asked", "Mock", "Trouble", "Turn", "connect", "serve"]

_MOCKS = {
    each.__name__.lower(): each
    for each in (
        OpenAI,
        Azure,
        Anthropic,
        Gemini,
        DeepSeek,
        Moonshot,
        Zhipu,
        Qwen,
        OpenRouter,
        Ollama,
        Compatible,
    )
}
KINDS = tuple(_MOCKS)


def serve(kind, script=()) -> Mock:
    return _MOCKS[kind](script)


def connect(monkeypatch, server):
    """Points Squads that are opened afterwards at a mock, with nothing set but its kind, key, model and address."""
    given = {"KIND": server.kind, "API_KEY": server.key, "MODEL": server.model, "BASE_URL": server.url}
    for name, value in given.items():
        monkeypatch.setenv(f"AGENT_SQUAD_LLM_{name}", value)
