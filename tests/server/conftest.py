import pytest

from tests.server.servers import served


@pytest.fixture
async def site(data):
    async with served(data) as running:
        yield running
