import pytest

from squad_core import Squad
from tests.console.crew import Crew
from tests.runs import Clock


@pytest.fixture
async def crew(data):
    """Works in a Squad that is not the console's, as another process would."""
    async with Squad(data, clock=Clock()) as squad:
        yield Crew(squad, "worker")
