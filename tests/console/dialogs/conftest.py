import pytest

from tests.console.dialogs.seat import seat_at


@pytest.fixture
def seated(data):
    """Textual's context variables do not outlive an async fixture, so each test opens its own."""
    return lambda **options: seat_at(data, **options)
