import pytest

from squad_core.backends.native import loop
from squad_core.llm import connections
from tests.model_server import ModelServer


@pytest.fixture
async def play(bench):
    """Starts the agent against a script; gives its outcome and the requests that it made."""

    async def play(script, role=None, provider=None, tools=loop.TOOLS, **changes):
        with ModelServer(script) as server:
            settings = server.settings(**provider or {})
            outcome = await bench.run(
                lambda given: loop.run(given, tools), role, settings=settings, **changes
            )
        return outcome, server.requests

    yield play
    await connections.close_all()
