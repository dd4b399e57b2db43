import pytest

from tests.backends.bench import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "run")
