"""How each dialog looks."""

import pytest

from tests.console.dialogs.scenes import SCENES
from tests.console.harness import SIZE, console, ready

CASES = [(name, "dark", SIZE) for name in SCENES] + [
    (name, "light", (80, 24)) for name in ("gate-permission", "gate-adjustment", "new-run")
]


@pytest.mark.parametrize(
    ("name", "theme", "size"), CASES, ids=[f"{name}-{theme}" for name, theme, _ in CASES]
)
def test_dialog(snap_compare, data, name, theme, size):
    async def play(pilot):
        await ready(pilot)
        await SCENES[name](pilot)
        pilot.app.clear_notifications()
        await pilot.pause()

    app = console(data, theme=theme)
    try:
        assert snap_compare(app, terminal_size=size, run_before=play)
    finally:
        app.link.close()
