"""From the first screen to a first result, and how those screens look in each language."""

import json
import tomllib
from pathlib import Path

import pytest

from squad_core.locales import reader, set_reader, tr
from squad_core.model.text import Language
from squad_tui.console.screens.starting.providers import PRESETS
from tests.console.dialogs.test_connect import PING
from tests.console.harness import console, ready, sees
from tests.providers import serve
from tests.runs import until

PLAN = json.dumps({"steps": [{"id": "write", "role": "writer", "title": "Write it", "task": "Write it."}]})


async def test_a_first_run_takes_one_paste_a_goal_and_at_most_ten_other_keys(seated, monkeypatch):
    with serve("deepseek", [*PING, PLAN, "Tea is a drink."]) as server:
        monkeypatch.setitem(PRESETS, "deepseek", PRESETS["deepseek"]._replace(address=server.url))
        async with seated() as seat:
            pressed = []

            async def press(*keys, then):
                pressed.extend(keys)
                await seat.press(*keys)
                await seat.sees(then)

            await seat.sees("No model is connected yet")
            await press("down", "enter", then="llama.cpp")
            await press("D", "enter", then=server.url)
            await seat.paste(server.key)
            await press("enter", then="Pick one")
            await press("enter", then="It called the tool")
            await press("enter", then="A model writes the plan")
            await seat.type("Describe tea")
            await press("ctrl+s", then="plan review")
            await seat.after(60)
            await seat.sees("Write it")
            await seat.after(60)
            await press("down", "enter", then="Tea is a drink.")
            (run,) = seat.squad.run_ids()
            assert await seat.ended(run) == "completed"
            assert Path(seat.squad.inspect(run).deliverable).read_text().strip() == "Tea is a drink."
    assert len(pressed) <= 10 and server.refused == []


async def test_the_first_screen_switches_the_language_and_saves_it(seated, data):
    config = data / "config.toml"
    async with seated() as seat:
        await seat.sees("Connect a model")
        await seat.press("l")
        await seat.sees("连接模型")
        await until(lambda: config.exists() and tomllib.loads(config.read_text()) == {"language": "zh"})
        await seat.press("l")
        await seat.sees("Connect a model")


async def first_start(pilot):
    await sees(pilot, "English")


async def connect(pilot):
    await first_start(pilot)
    await pilot.press("m")
    await sees(pilot, "llama.cpp")
    await pilot.press("D", "enter")
    await sees(pilot, "api.deepseek.com", tr("Built-in team"))


async def new_run(pilot):
    squad = pilot.app.link.squad
    squad.save_setting(("providers", "ollama"), {"kind": "ollama", "model": "qwen3:8b"})
    squad.save_setting(("options", "planner"), "llm")
    squad.add_built_in_team(Language(reader()), project=True)
    await pilot.press("n")
    await sees(pilot, "qwen3:8b", "$20")


async def more(pilot):
    await new_run(pilot)
    await pilot.press("ctrl+g")
    await sees(pilot, "200k")


@pytest.mark.parametrize(
    ("scene", "language"), [(first_start, "zh"), (connect, "zh"), (new_run, "zh"), (more, "zh"), (more, "en")]
)
def test_screen(snap_compare, data, scene, language):
    async def play(pilot):
        await ready(pilot)
        await scene(pilot)
        await pilot.pause()

    set_reader(language)
    app = console(data)
    try:
        assert snap_compare(app, terminal_size=(80, 24), run_before=play)
    finally:
        app.link.close()
