import gc
import os
import sys
from contextlib import ExitStack

import pytest

from squad_core import Squad
from squad_core.llm import outages
from tests.model_server import ModelServer


def pytest_collection_finish():
    """Each full collection would otherwise walk through every module and test again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test sees the developer's model, data directory, language or colors."""
    for name in list(os.environ):
        if name.startswith("AGENT_SQUAD_") or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AGENT_SQUAD_DATA", str(tmp_path / "data"))
    for name in ("LC_ALL", "LC_MESSAGES", "LANG"):
        if os.environ.get(name, "").startswith("zh"):
            monkeypatch.setenv(name, "C.UTF-8")
    monkeypatch.setattr("squad_core.locales._reader", "en")
    # A project without an environment is tested with the python3 on PATH, which must have pytest.
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(outages, "FIRST_WAIT_S", 0.01)
    monkeypatch.setattr(outages, "FIRST_GAP_S", 0.01)


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
async def squad(data):
    async with Squad(data) as opened:
        yield opened


@pytest.fixture
def model(monkeypatch):
    """Starts a scripted model server, and points Squads that are opened afterwards at it."""
    with ExitStack() as servers:

        def start(script):
            server = servers.enter_context(ModelServer(script))
            for name, value in server.environment.items():
                monkeypatch.setenv(name, value)
            return server

        yield start
