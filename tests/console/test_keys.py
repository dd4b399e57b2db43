"""Actions by remapped key, by mouse and from the palette."""

from pathlib import Path

import pytest

from squad_tui.console.keys import ACTIONS, MOVES, Keymap
from tests.console.harness import opened, screen_text, sees
from tests.runs import blueprint, run, step, until

ONE = blueprint([step("only")])


@pytest.mark.parametrize(
    ("table", "told"),
    [
        ({"run.paws": "u"}, "no action 'run.paws'. Did you mean 'run.pause'?"),
        ({"run.pause": "c"}, "run.pause cannot have c, which is for run.cancel"),
        ({"run.cancel": "j"}, "run.cancel cannot have j, which is for move.down"),
        ({"help": "ctrl+q"}, "help cannot have ctrl+q"),
        ({"help": "control-h"}, "'control-h', given for help, is not a key"),
    ],
)
def test_a_line_that_cannot_be_used_is_named_and_changes_nothing(table, told):
    keymap = Keymap(table)
    assert [told in each for each in keymap.problems] == [True]
    assert not keymap.changed


def test_two_actions_can_swap_their_keys():
    keymap = Keymap({"run.cancel": "d", "run.delete": "c"})
    assert (keymap.problems, keymap.keys("run.cancel")) == ([], ("d",))


def test_the_manual_names_every_action():
    manual = (Path(__file__).parents[2] / "docs" / "console.md").read_text()
    assert [id for id in (*ACTIONS, *MOVES) if f"`{id}`" not in manual] == []


async def test_remapped_keys_act_and_show_in_the_footer_and_in_help(data, crew):
    await crew.start("Job", [step("only")])
    (data / "config.toml").write_text('[keys]\nrun.pause = "u"\n"move.down" = ["J", "f2"]\nnope = "b"')
    async with opened(data) as pilot:
        await sees(pilot, "u pause", "no action 'nope'")
        assert not {"p", "j"} & {
            key
            for key, each in pilot.app.active_bindings.items()
            if "pause" in each.binding.action or "move" in each.binding.action
        }
        await pilot.press("u")
        await sees(pilot, "p resume")
        await pilot.press("question_mark")
        await sees(pilot, "tab all keys")
        assert "Rename" not in screen_text(pilot.app)
        await pilot.press("tab")
        await sees(pilot, "Moving", "Rename")
        words = " ".join(screen_text(pilot.app).split())
        assert "u Pause" in words
        assert "J Down" in words


async def test_every_action_has_a_handler_and_the_palette_takes_one(data, crew):
    await crew.start("Job", [step("only")])
    async with opened(data) as pilot:
        assert pilot.app.main.controls.handlers.keys() == ACTIONS.keys()
        await pilot.press("colon", *"pau", "enter")
        await until(lambda: crew.squad.inspect(crew.run_id).status == "paused")


async def test_the_palette_finds_a_run_shows_its_goal_as_text_and_takes_a_click(data, squad):
    await run(squad, ONE, "[/oops] [@click=app.quit]调研\x1b[2J\u202e")
    await run(squad, ONE, "Newer")
    async with opened(data) as pilot:
        await pilot.press("ctrl+p", *"oops")
        await sees(pilot, "Go to: [/oops] [@click=app.quit]调研␛[2J‹U+202E›")
        await pilot.click("#rows", offset=(3, 0))
        await sees(pilot, "Graph · [/oops]")


async def test_the_footer_hints_only_at_what_is_of_use_and_takes_a_click(data, squad):
    await run(squad, ONE)
    async with opened(data) as pilot:
        footer = screen_text(pilot.app).splitlines()[-1]
        assert " ".join(footer.split()) == "n new x export r revise [ replay : commands ? help q quit"
        await pilot.click("#footer", offset=(footer.index("x export"), 0))
        await sees(pilot, "It overwrites no file")


async def test_each_screen_opens_by_its_key_and_escape_closes_it(data, squad):
    await run(squad, ONE)
    screens = {
        "L": "Library",
        "P": "PitfallsDialog",
        "r": "ReviseForm",
        "x": "ExportForm",
        "B": "SaveBlueprint",
        "F": "ForkForm",
    }
    async with opened(data) as pilot:
        for key, name in screens.items():
            await pilot.press(key)
            assert type(pilot.app.screen).__name__ == name
            await pilot.press("escape")
            await until(lambda: pilot.app.screen is pilot.app.main)


async def test_a_box_gets_the_characters_that_open_boxes_and_its_hint_names_the_keys_in_force(data, squad):
    await run(squad, ONE, "a/@-b")
    (data / "config.toml").write_text('[keys]\npalette = "@"\nrun.mail = "-"\nsearch.next = "u"')
    async with opened(data) as pilot:
        await pilot.press("2", "/", *"only", "enter")
        await sees(pilot, "/only · u next · N back")
        await pilot.press("1", "/", *"a/@-b", "enter")
        await sees(pilot, "/ a/@-b", "1 of 1")
