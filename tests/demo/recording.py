"""Writes screenshots/demo.svg and screenshots/zh/demo.svg: the tour, taken in the real app."""

import asyncio
import tempfile
import time
from pathlib import Path

from textual.strip import Strip

from squad_core.locales import LANGUAGES, set_reader, tr
from squad_tui.demo.tour import Tour
from tests.console.harness import opened
from tests.console.screenshots import FOLDER, clear_environment
from tests.demo.animation import Frame, animation
from tests.demo.walk import walk

SIZE = (100, 28)
READING_S = {"gate": 2.5, "fleet": 2.5, "astray": 3, "steering": 2.5, "citation": 3, "next citation": 1.5}
READING_S |= {"diff": 2, "commented": 2.5, "new diff": 3, "last": 3}
"""The stops that are shown, and for how long."""
FILMED_AFTER = {"gate", "fleet", "steering", "revising"}
"""The stops after which agents are at work."""
POSTER = "astray"
SAMPLE_S, SHOWN_S = 1.1, 0.45


async def record(data):
    frames, stops, filming, stopped = [], {}, False, 0
    async with opened(data, SIZE, kind=Tour, dimmed=True, clock=time.time) as pilot:
        app = pilot.app

        def take(seconds):
            # Only a whole picture has the screen behind a dialog.
            with app._context():
                picture = app.screen._compositor.render_update(
                    full=True, screen_stack=app._background_screens
                )
            frames.append(Frame([Strip.join(row) for row in picture.strips], seconds))

        async def film():
            while True:
                await asyncio.sleep(SAMPLE_S)
                if filming and app.screen is app.main and time.monotonic() > stopped + SAMPLE_S:
                    take(SHOWN_S)

        async def stop(name):
            nonlocal filming, stopped
            await asyncio.sleep(4 if name == "working" else 0.3)
            app.clear_notifications()
            await pilot.pause()
            if name in READING_S:
                stops[name] = len(frames)
                take(READING_S[name])
            filming, stopped = name in FILMED_AFTER, time.monotonic()

        camera = asyncio.create_task(film())
        await walk(pilot, stop)
        camera.cancel()
    return animation(frames, stops[POSTER], tr("Welcome to agent-squad"))


def main():
    clear_environment()
    for language in LANGUAGES:
        set_reader(language)
        path = FOLDER / ("" if language == "en" else language) / "demo.svg"
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            path.write_text(asyncio.run(record(Path(scratch))), "utf-8")
        print(path.relative_to(FOLDER.parent))


if __name__ == "__main__":
    main()
