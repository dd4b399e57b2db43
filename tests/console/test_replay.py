"""Moving through a run's history, and forking from it."""

from squad_tui.console.screens.main import MainScreen
from tests.console.harness import go_to, misses, opened, sees
from tests.gate_runs import reach
from tests.runs import blueprint, leaves, run, scripted, step, until

BACK, ON = "[", "]"
THREE = blueprint(
    [step("one"), step("two"), step("three")],
    scripted("worker", "first", leaves("second", facts=[{"text": "41 ships"}]), "third"),
)


async def test_every_pane_shows_the_moment_and_escape_returns_to_now(data, squad):
    await run(squad, THREE)
    async with opened(data) as pilot:
        await sees(pilot, "41 ships", "3 of 3")
        await go_to(pilot, "Do one. finished")
        await sees(pilot, "THE PAST", "1 of 3", "esc now")
        await misses(pilot, "41 ships")
        await pilot.press("escape")
        await sees(pilot, "41 ships", "3 of 3")
        await misses(pilot, "THE PAST")
        await pilot.press(BACK)
        await sees(pilot, "THE PAST")
        await pilot.press(ON)
        await misses(pilot, "THE PAST")


async def test_no_order_or_answer_acts_on_the_past(data, squad):
    waiting = await reach(squad, "permission")
    async with opened(data) as pilot:
        await pilot.press(BACK, *"apcsd")
        pilot.app.gate_presenter.clock = lambda: 100.0
        pilot.app.gate_presenter.review()
        await sees(pilot, "This is the past")
        assert isinstance(pilot.app.screen, MainScreen)
    assert squad.inspect(waiting.id) == waiting


async def test_the_past_stands_still_while_the_run_goes_on(data, crew):
    await crew.start("Job", [step("one"), step("two"), step("three")])
    await crew.finish("one")
    async with opened(data) as pilot:
        await pilot.press(BACK)
        await sees(pilot, "THE PAST", "0 of 3")
        await crew.finish("two")
        await sees(pilot, "2/3", "THE PAST", "0 of 3")


async def test_a_fork_starts_from_the_moment_on_screen(data, squad):
    original = await run(squad, THREE)
    async with opened(data) as pilot:
        await go_to(pilot, "Do one. finished")
        line = pilot.app.main.live.view.state.seq
        await pilot.press("f")
        await sees(pilot, f"at line {line}")
        await pilot.press("ctrl+s")
        await until(lambda: pilot.app.main.live.selected != original.id)
        await sees(pilot, "3 of 3")
        await misses(pilot, "THE PAST")
        assert squad.inspect(pilot.app.main.live.selected).parent == original.id
        await sees(pilot, "Fork: Do the job")
