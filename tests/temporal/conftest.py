import os
import shutil

import pytest

from squad_core import Squad
from tests.sandboxes import confined  # noqa: F401
from tests.temporal.cluster import Server, Worker, configure


@pytest.fixture(scope="session")
def server():
    if not shutil.which("temporal"):
        why = "These tests need the `temporal` program on PATH: see docs/temporal.md."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    with Server() as started:
        yield started


@pytest.fixture
def queue(tmp_path):
    return tmp_path.name


@pytest.fixture
async def squad(server, data, queue):
    configure(data, server.address, task_queue=queue)
    async with Squad(data) as opened:
        yield opened


@pytest.fixture
def workers(server, tmp_path, queue):
    """Starts workers, each with a data directory of its own."""
    started = []

    def start(count, *flags, config="", under=(), address=server.address):
        for _ in range(count):
            home = tmp_path / f"worker-{len(started)}"
            configure(home, address, config, task_queue=queue)
            started.append(Worker(home, *flags, under=under))
        for each in started[-count:]:
            each.ready()
        return started[-count:]

    yield start
    for each in started:
        each.kill()
        print(each.printed)
    assert not any("Traceback" in each.printed for each in started)
