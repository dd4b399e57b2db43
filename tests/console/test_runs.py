"""The list of runs, and runs that others drive, break or remove."""

import asyncio
import json
import shutil
import subprocess
import sys

import pytest

from squad_core.model.errors import NotFound
from tests.console.harness import console, misses, opened, ready, screen_text, sees, shows
from tests.gate_runs import reach
from tests.runs import blueprint, run, scripted, step, until

ONE = blueprint([step("only")])


async def test_a_run_of_another_squad_is_shown_live_to_its_result(data, crew):
    async with opened(data) as pilot:
        await sees(pilot, "Run the demo")
        await crew.start("Count the ships", [step("count"), step("report")])
        await sees(pilot, "Count the ships", "1 running", "0 of 2")
        await crew.log("count", "Forty so f")
        await crew.log("count", "ar")
        await sees(pilot, "Forty so far▌")
        await crew.finish("count", after=4, tokens=1500, facts=[{"text": "41 ships"}])
        await sees(pilot, "1 of 2", "4.0s", "41 ships", "1.5k tokens · $0.01")
        await crew.finish("report", "# Fleet\n\nAll **counted**.")
        await sees(pilot, "All counted.", "1 file intact")
        await misses(pilot, "1 running")


async def test_an_old_run_that_needs_a_person_comes_first(data, squad, monkeypatch):
    monkeypatch.setattr("squad_tui.console.watching.listing.FIRST_BATCH", 2)
    waiting = await reach(squad, "gap")
    newer = [(await run(squad, ONE, f"Job {number}")).id for number in range(4)]
    async with opened(data) as pilot:
        await sees(pilot, "1 needs you", "Another run needs you (gap)")
        assert pilot.app.main.live.listing.order == [waiting.id, *reversed(newer)]
        await pilot.press("a")
        await sees(pilot, "Which regions count?", "esc later")


async def test_the_filter_narrows_the_list_and_its_letters_are_not_orders(data, squad):
    await run(squad, ONE, "Quad bikes")
    await run(squad, ONE, "调研市场")
    async with opened(data) as pilot:
        await pilot.press("slash", *"quad", "enter")
        await sees(pilot, "1 of 2", "Graph · Quad bikes")
        await misses(pilot, "调研市场")
        await pilot.press("escape")
        await sees(pilot, "调研市场")


async def test_deleting_asks_first_and_moves_to_the_next_run(data, squad):
    kept, doomed = [(await run(squad, ONE, goal)).id for goal in ("Keep me", "Drop me")]
    async with opened(data) as pilot:
        await pilot.press("d")
        await sees(pilot, "Delete this run?")
        await pilot.press("enter", "escape")
        assert squad.run_ids() == [doomed, kept]
        await pilot.press("d")
        await sees(pilot, "Delete this run?")
        await pilot.press("down", "enter")
        await sees(pilot, "Graph · Keep me")
        await misses(pilot, "Drop me")
        assert squad.run_ids() == [kept]


async def test_a_run_deleted_while_on_screen_says_so(data, squad):
    await run(squad, ONE, "Stays")
    gone = await run(squad, ONE, "Goes")
    async with opened(data) as pilot:
        shutil.rmtree(gone.folder)
        await sees(pilot, "This run is deleted")
        await pilot.press("j")
        await sees(pilot, "Graph · Stays")
        await misses(pilot, "Goes")


async def test_a_damaged_run_says_where_and_disturbs_no_other(data, squad):
    await run(squad, ONE, "Sound")
    broken = await run(squad, ONE, "Broken")
    journal = data / "runs" / broken.id / "journal.jsonl"
    journal.write_bytes(b"junk" + journal.read_bytes())
    async with opened(data) as pilot:
        await sees(pilot, "This run is damaged", "journal.jsonl", "d delete")
        assert str(data) not in screen_text(pilot.app)
        await pilot.press("j")
        await sees(pilot, "Graph · Sound", "damaged", "1 file intact")


@pytest.mark.parametrize("fate", ["deleted", "damaged"])
async def test_a_run_lost_while_marked_in_the_inbox_and_in_replay_disturbs_no_other(data, squad, fate):
    kept, lost = await reach(squad, "gap"), await reach(squad, "permission")
    async with opened(data) as pilot:
        await pilot.press("asterisk", "left_square_bracket")
        await sees(pilot, "THE PAST", "2 marked")
        if fate == "deleted":
            shutil.rmtree(lost.folder)
        else:
            with open(f"{lost.folder}/journal.jsonl", "ab") as journal:
                journal.write(b"junk\nmore junk\n")
            await pilot.press("left_square_bracket")
        await sees(pilot, f"This run is {fate}", "1 needs you")
        await misses(pilot, "THE PAST")
        await pilot.press("p")
        await sees(pilot, "Pausing 1 run")
        assert squad.inspect(kept.id).status == "paused"
        await pilot.press("i")
        await sees(pilot, "1 open gate", "Which regions count?")


async def test_the_zoomed_list_is_a_table_with_cost_and_the_time_since_output(data, crew):
    await crew.start("Count the ships", [step("count"), step("report")])
    await crew.finish("count", tokens=50_000)
    await crew.log("report", "Forty")
    async with opened(data) as pilot:
        (log,) = data.glob("runs/*/tasks/*2*/execution.log")
        pilot.app.link.clock.now += 50
        with log.open("a") as file:
            print(json.dumps({"ts": pilot.app.link.clock.now - 7, "kind": "text", "text": "."}), file=file)
        await pilot.press("z")
        await sees(pilot, "Cost", "$0.30", "7s ago", "1/2")


async def test_the_list_is_there_to_move_in_before_the_engine_has_loaded(data, squad, monkeypatch):
    await run(squad, ONE, "Older")
    await run(squad, ONE, "Newer")
    app, loaded = console(data), asyncio.Event()
    opening = app.link.open

    async def open_late():
        await loaded.wait()
        await opening()

    monkeypatch.setattr(app.link, "open", open_late)
    async with app.run_test(size=(120, 36)) as pilot:
        await sees(pilot, "Older", "Newer", "completed")
        await pilot.press("j")
        loaded.set()
        await sees(pilot, "Graph · Older")
    app.link.close()


async def test_a_killed_owner_leaves_its_run_paused(data, squad):
    squad.add_blueprint(blueprint([step("slow")], scripted("worker", {"output": "x", "delay_s": 600})))
    program = (
        "import asyncio, squad_core\n"
        "async def main():\n"
        "    squad = squad_core.Squad()\n"
        "    await squad.wait(await squad.start('Slow job', task_key='job'))\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as owner:
        try:
            async with opened(data) as pilot:
                await sees(pilot, "1 step at work", "1 running")
                owner.kill()
                await sees(pilot, "has gone", "p resume")
                await misses(pilot, "1 running")
        finally:
            owner.kill()


async def test_it_opens_at_the_run_that_was_named(data, squad):
    older = await run(squad, ONE, "Older")
    await run(squad, ONE, "Newer")
    async with opened(data, run=older.id) as pilot:
        await sees(pilot, "Graph · Older")


async def test_an_unknown_run_ends_it_with_the_error(data):
    app = console(data, run="nope")
    await asyncio.wait_for(app.run_async(headless=True), 30)
    app.link.close()
    assert isinstance(app.return_value, NotFound)


@pytest.mark.parametrize("kind", ["permission", "clarification"])
async def test_nothing_is_due_while_a_run_only_waits(data, squad, kind):
    waiting = await reach(squad, kind)
    async with opened(data) as pilot:
        await shows(pilot, waiting.id)
        await sees(pilot, "Waiting for you")
        await ready(pilot)
        main = pilot.app.main
        await until(lambda: not main.live.listing.running)
        assert {tabs.sheet.again_s for tabs in main.pane_tabs.values()} == {None}


def test_the_first_paint_needs_nothing_of_the_engine():
    program = "import sys, squad_tui.console.app; print({'pydantic', 'squad_core.squad'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
