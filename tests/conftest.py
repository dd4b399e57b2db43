import os

import pytest

from squad_core import Squad


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test sees the developer's model, data directory or colors."""
    for name in list(os.environ):
        if name.startswith("AGENT_SQUAD_") or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AGENT_SQUAD_DATA", str(tmp_path / "data"))


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
async def squad(data):
    async with Squad(data) as opened:
        yield opened
