import pytest

from tests.console.dialogs.desk import desk_at


@pytest.fixture
def at_desk(data):
    """Textual's context variables do not outlive an async fixture, so each test opens its own."""
    return lambda **options: desk_at(data, **options)
