"""Steering and stopping one step from the keyboard."""

from tests.console.harness import opened, sees
from tests.gate_runs import reach
from tests.runs import step, until


async def test_the_selected_step_is_offered_first_and_then_all_agents(data, squad):
    waiting = await reach(squad, "confirmation")
    async with opened(data) as pilot:
        await pilot.press("s")
        await sees(pilot, "○ All agents", "This step alone")
        await pilot.press(*"one", "ctrl+n")
        await sees(pilot, "Steered step")
        await pilot.press("s", "ctrl+t")
        await sees(pilot, "● All agents")
        await pilot.press(*"all", "ctrl+s")
        await sees(pilot, "Steered 1 run")
    sent = [(each.text, each.for_step, each.now) for each in squad.state(waiting.id).messages]
    assert sent == [("one", "publish", True), ("all", "", False)]


async def test_a_step_that_cannot_listen_is_named_and_can_be_stopped(data, crew):
    await crew.start("Job", [step("first")])
    async with opened(data) as pilot:
        await pilot.press("s", "ctrl+t", *"Hello", "ctrl+s")
        await sees(pilot, "of first cannot listen")
        await pilot.press("4")
        await sees(pilot, "● waiting Hello")
        await pilot.press("S")
        await sees(pilot, "Stop this step?")
        await pilot.press("down", "enter")
        await until(lambda: crew.squad.inspect(crew.run_id).pending)
    assert "restart" in crew.squad.inspect(crew.run_id).pending[0].choices


async def test_a_step_that_a_pause_cannot_hold_is_named(data, crew):
    await crew.start("Job", [step("first")])
    async with opened(data) as pilot:
        await pilot.press("p")
        await sees(pilot, "of first cannot hold")
