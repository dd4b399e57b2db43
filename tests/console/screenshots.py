"""Writes screenshots/ from the real app. Names of scenes as arguments limit it to those."""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from squad_core.locales import set_reader
from tests.console import tutorial
from tests.console.harness import opened, ready
from tests.console.scenes import SCENES, play

FOLDER = Path(__file__).parents[2] / "screenshots"
OTHER_THEMES = {"console": ("light", "high-contrast"), "result": ("light",), "gate-permission": ("light",)}


async def take(name, theme):
    chinese = tutorial.SCENES.get(name)
    set_reader("zh" if chinese else "en")
    with tempfile.TemporaryDirectory() as scratch:
        async with opened(Path(scratch), (chinese or SCENES[name]).size, theme=theme, dimmed=True) as pilot:
            await (chinese.play(pilot) if chinese else play(name, pilot))
            await ready(pilot)
            svg = pilot.app.export_screenshot(title="agent-squad", simplify=True)
    # Rich links to fonts on the web, and an image in a README may load nothing.
    svg = re.sub(r"@font-face\s*{.*?}", "", svg, flags=re.DOTALL)
    path = FOLDER / f"{name}{'' if theme == 'dark' else f'-{theme}'}.svg"
    path.write_text(svg, "utf-8")
    print(path.relative_to(FOLDER.parent))


def clear_environment():
    for variable in list(os.environ):
        if variable.startswith("AGENT_SQUAD_") or variable.endswith("_API_KEY") or variable == "NO_COLOR":
            del os.environ[variable]


def main(names):
    clear_environment()
    FOLDER.mkdir(exist_ok=True)
    for name in names or SCENES | tutorial.SCENES:
        for theme in ("dark", *OTHER_THEMES.get(name, ())):
            asyncio.run(take(name, theme))


if __name__ == "__main__":
    main(sys.argv[1:])
