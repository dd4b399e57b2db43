from contextlib import ExitStack

import pytest

from squad_core.backends.agent import loop
from squad_core.llm import connections
from tests.backends.agent.agents import KEY
from tests.model_server import ModelServer, error
from tests.sandboxes import break_sandbox, confined

__all__ = ["break_sandbox", "confined"]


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


@pytest.fixture
def serve(monkeypatch):
    """Starts a scripted model, which the next Squad that is opened will use."""
    with ExitStack() as servers:

        def serve(*script):
            replies = iter(script)

            def reply(request):
                # A call with no tools is a reflection on a failure, not a turn of the agent.
                return next(replies) if "tools" in request.body else error(400)

            server = servers.enter_context(ModelServer(reply))
            for name, value in (server.environment | {"AGENT_SQUAD_LLM_API_KEY": KEY}).items():
                monkeypatch.setenv(name, value)
            return server

        yield serve
