"""Opens the real console on a data directory, with time and ids fixed."""

from contextlib import asynccontextmanager

from squad_tui.app import Console
from squad_tui.link import Link
from tests.runs import Clock, until

SIZE = (120, 36)


def console(data, *, clock=None, read_only=False, **options):
    """The app, not yet running. `options` are Console's: run, theme."""
    return Console(Link(data, clock=clock or Clock(), read_only=read_only), **options)


@asynccontextmanager
async def opened(data, size=SIZE, **options):
    """Gives the pilot of a console that has loaded its runs."""
    app = console(data, **options)
    try:
        async with app.run_test(size=size, notifications=True) as pilot:
            await ready(pilot)
            yield pilot
    finally:
        app.link.close()


async def ready(pilot):
    """Waits until the screen shows all that the console has heard of."""
    desk = pilot.app.desk
    await until(lambda: desk.live)
    # Drawing can resize a pane, which draws it again.
    for _ in range(2):
        await until(lambda: desk.live.settled)
        await pilot.pause()


def screen_text(app):
    """What is on the screen, line by line."""
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def sees(pilot, *texts):
    """Waits until all of them are on the screen."""
    try:
        await until(lambda: all(text in screen_text(pilot.app) for text in texts))
    except TimeoutError:
        raise AssertionError(f"{texts} never showed on:\n{screen_text(pilot.app)}") from None


async def misses(pilot, text):
    """Waits until it has left the screen."""
    await until(lambda: text not in screen_text(pilot.app))


async def shows(pilot, run_id):
    """Puts a run on screen, as it stands on disk."""
    live = pilot.app.desk.live
    live.select(run_id)
    live.heard({run_id})
    await ready(pilot)


def hold_dialogs(app):
    """Stops the gatekeeper's clock, so that no gate opens by itself."""
    app.gatekeeper.clock = lambda: 0.0
