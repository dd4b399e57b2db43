import pytest

from tests.tables.folder import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
