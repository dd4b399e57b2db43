import pytest

from tests.backends.coding_cli.yard import Yard
from tests.sandboxes import break_sandbox, confined  # noqa: F401


@pytest.fixture
def yard(tmp_path, monkeypatch):
    return Yard(tmp_path, monkeypatch)
