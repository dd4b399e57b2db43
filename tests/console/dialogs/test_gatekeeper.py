"""When a gate's dialog may open, and when it closes."""

from squad_tui.dialogs.fields import Line
from squad_tui.dialogs.prompt import Confirm
from tests.console.dialogs.scenes import open_gate
from tests.console.harness import screen_text
from tests.gate_runs import PLANS, reach
from tests.runs import blueprint, run, scripted, start, step, until

ASKER = scripted("worker", bash_permission="ask", command=["true"])
TWO_GATES = blueprint([step("left", needs=[]), step("right", needs=[])], ASKER)


async def on_screen(desk, run_id, gates=1):
    def arrived():
        state = desk.keeper._state
        return state and state.id == run_id and len(state.open_gates) == gates

    await until(arrived)


async def opens_by_itself(desk):
    await desk.after(2)
    await desk.sees("esc later")
    await until(lambda: desk.keeper._opened == desk.clock.now)


async def test_a_dialog_opens_after_two_quiet_seconds_and_is_deaf_for_half_of_one(squad, at_desk):
    run_id = (await reach(squad, "permission")).id
    async with at_desk(run=run_id) as desk:
        await on_screen(desk, run_id)
        await desk.after(1.5)
        await desk.press("1")
        await desk.after(1.5)
        assert not desk.dialog
        await opens_by_itself(desk)
        await desk.after(0.25)
        await desk.press("down", "enter", "tab", "x", "escape")
        await desk.pilot.click("_Row")
        await desk.pilot.click("#confirm")
        await desk.after(0.25)
        await desk.press("enter")
        assert (desk.dialog.draft, desk.dialog.sending, desk.app.focused.held) == ("", False, None)
        await desk.press("down", "enter")
        assert await desk.ended(run_id) == "completed"


async def test_typing_with_long_pauses_while_a_permission_arrives_leaves_it_open(squad, at_desk):
    plan = PLANS["permission"] | {"steps": [step("draft", requires_approval=True), step("query", "engineer")]}
    run_id = (await run(squad, plan)).id
    async with at_desk(run=run_id) as desk:
        await on_screen(desk, run_id)
        await squad.respond(run_id, choice="approve")
        await until(lambda: "g2" in desk.keeper._state.open_gates)
        await opens_by_itself(desk)
        for key in "y es, a 1\nok\n\n":
            await desk.after(5)
            await desk.type(key)
        assert desk.dialog.gate.kind == "permission"
        assert not desk.dialog.sending
        assert list(squad.history(run_id).state.open_gates) == ["g2"]


async def test_no_dialog_opens_over_a_text_field_or_another_dialog(squad, at_desk):
    run_id = (await reach(squad, "permission")).id
    async with at_desk(run=run_id) as desk:
        await on_screen(desk, run_id)
        field = Line("anything")
        await desk.app.screen.mount(field)
        desk.app.screen.set_focus(field)
        await desk.after(60)
        assert not desk.dialog
        await desk.app.push_screen(Confirm("Quit?", "Sure?", "Quit"))
        await field.remove()
        await desk.after(60)
        assert isinstance(desk.app.screen, Confirm)
        await desk.press("escape")
        assert not desk.dialog
        await opens_by_itself(desk)


async def test_the_gate_of_another_run_opens_only_when_asked_for(squad, at_desk):
    waiting = (await reach(squad, "permission")).id
    done = (await run(squad, blueprint([step("only")], key="quick"))).id
    async with at_desk(run=done) as desk:
        await on_screen(desk, done, gates=0)
        await desk.after(60)
        assert not desk.dialog
        await open_gate(desk.pilot, waiting)
        await squad.respond(waiting, choice="reject")
        await desk.closed()
        await desk.told("The permission gate was answered elsewhere: reject")


async def test_escape_keeps_the_gate_and_the_draft_and_the_dialog_stays_away(squad, at_desk):
    run_id = (await reach(squad, "gap")).id
    async with at_desk(run=run_id) as desk:
        await on_screen(desk, run_id)
        await open_gate(desk.pilot, run_id)
        await desk.press(*"Eur", "escape")
        await desk.after(600)
        assert not desk.dialog
        await desk.press("a")
        await until(lambda: desk.dialog and desk.app.focused)
        await desk.press(*"ope", "ctrl+s")
        await desk.closed()
        assert desk.decisions(run_id) == [("", "Europe")]


async def test_the_next_gate_waits_and_each_answer_reaches_its_own(squad, at_desk):
    run_id = await start(squad, TWO_GATES)
    async with at_desk(run=run_id) as desk:
        await on_screen(desk, run_id, gates=2)
        await open_gate(desk.pilot, run_id)
        await desk.press("escape")
        assert (await open_gate(desk.pilot, run_id)).gate.id == "g2"
        await desk.press("down", "enter")
        await desk.closed()
        await on_screen(desk, run_id, gates=1)
        assert list(squad.history(run_id).state.open_gates) == ["g1"]


async def test_a_gate_answered_elsewhere_does_not_make_way_for_the_next_at_once(squad, at_desk):
    run_id = await start(squad, TWO_GATES)
    async with at_desk(run=run_id) as desk:
        await on_screen(desk, run_id, gates=2)
        await opens_by_itself(desk)
        await desk.after(60)
        await squad.respond(run_id, "g1", choice="once")
        await desk.closed()
        await desk.told("answered elsewhere: once")
        await desk.after(1.9)
        assert not desk.dialog
        await opens_by_itself(desk)
        assert desk.dialog.gate.id == "g2"


async def test_a_settled_gate_under_another_dialog_closes_its_own_dialog_only(at_desk):
    async with at_desk() as desk:
        run_id = await desk.open("permission")
        await desk.app.push_screen(Confirm("Quit?", "Sure?", "Quit"))
        await desk.app.link.call(lambda squad: squad.cancel(run_id))
        await desk.told("closed without an answer")
        assert isinstance(desk.app.screen, Confirm)
        await desk.press("escape")
        await desk.closed()
        assert "Allow once" not in screen_text(desk.app)


async def test_a_read_only_console_opens_no_dialog(squad, at_desk):
    run_id = (await reach(squad, "permission")).id
    async with at_desk(run=run_id, read_only=True) as desk:
        await on_screen(desk, run_id)
        await desk.after(60)
        desk.keeper.open(run_id)
        await desk.told("read-only")
        assert not desk.dialog
