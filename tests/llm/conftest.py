import pytest

from squad_core.llm import connections


@pytest.fixture(autouse=True)
async def closed_connections():
    yield
    await connections.close_all()
