import pytest

from squad_core.llm import client, connections


@pytest.fixture(autouse=True)
async def quick_retries_and_closed_connections(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT_S", 0)
    yield
    await connections.close_all()
