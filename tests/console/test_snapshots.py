"""How each pane looks."""

from functools import partial

import pytest

from tests.console.harness import console
from tests.console.scenes import SCENES, SNAPSHOTS, play


@pytest.mark.parametrize(("name", "theme"), SNAPSHOTS)
def test_scene(snap_compare, data, name, theme):
    app = console(data, theme=theme, dimmed=True)
    try:
        assert snap_compare(app, terminal_size=SCENES[name].size, run_before=partial(play, name))
    finally:
        app.link.close()
