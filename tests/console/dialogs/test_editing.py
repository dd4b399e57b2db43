"""The library's forms, and the editor of a plan under review."""

from squad_core.model.asking import ask
from squad_core.model.outcomes import QuestionRequest
from squad_tui.dialogs.gates.gate import GateDialog
from squad_tui.screens.library import Library
from tests.console.dialogs.scenes import open_gate
from tests.console.dialogs.test_outside_text import BAD, SHOWN
from tests.console.harness import misses, screen_text
from tests.runs import blueprint, run, scripted, step, until

ROLE = {
    "key": "old",
    **dict.fromkeys(["name", "description", "instructions", "model"], BAD),
    "command": [BAD, "two words"],
    "keywords": [BAD],
    "replies": [{"output": "kept"}],
    "mcp_servers": {"files": {"command": ["serve"]}},
}


async def test_roles_are_edited_derived_and_removed_with_nothing_else_changed(squad, seated, data):
    before = squad.add_role(ROLE)
    (data / "roles.d/broken.json").write_text("{")
    async with seated(size=(120, 36)) as seat:
        await seat.push(Library(seat.app.link))
        await seat.sees("broken.json", SHOWN[:20])
        await seat.press("enter")
        await seat.sees(SHOWN, "replies, mcp_servers")
        assert not set("\x1b\u202e") & set(screen_text(seat.app))
        await seat.write(max_concurrent_tasks="0")
        await seat.press("ctrl+s")
        await seat.sees("greater than 0")
        await seat.press("end", "backspace", "2", "ctrl+s")
        await seat.sees("new role")
        after = squad.roles.get("old")
        assert (after, after.names_backend) == (before.but(max_concurrent_tasks=2), False)

        await seat.press("d")
        await seat.paste("old")
        await seat.press("ctrl+s")
        await seat.sees("It is taken")
        await seat.press("end", "2", "ctrl+s")
        await seat.sees("Roles  2")
        assert squad.roles.get("old2").base_role == "old"
        await seat.press("x", "enter", "down", "enter")
        await seat.sees("Roles  1")
        assert [role.key for role in squad.roles.list().items] == ["old"]


async def test_a_blueprints_steps_are_rows_and_their_links_follow_them(squad, seated):
    steps = [step("a", title=BAD), step("b"), step("c", needs=["b"], loop={"max_iterations": 2})]
    before = squad.add_blueprint(blueprint(steps, options={"max_parallel": 2}, template=BAD))
    async with seated(size=(120, 36)) as seat:
        await seat.push(Library(seat.app.link))
        await seat.sees("3 steps")
        await seat.press("enter")
        await seat.focus("steps")
        await seat.sees(SHOWN)
        await seat.press("x", "u", "j", "x", "escape")
        await seat.sees("Discard your changes?")
        await seat.press("escape", "ctrl+s")
        await seat.sees("2 steps")
        first, _, last = before.steps
        assert squad.blueprints.get("job") == before.but(steps=(first, last.but(needs=("a",))))


async def test_a_watcher_cannot_change_the_library(squad, seated):
    squad.add_role({"key": "writer"})
    async with seated(read_only=True) as seat:
        await seat.push(library := Library(seat.app.link))
        await seat.sees("writer")
        await seat.press("enter", "r", "b", "d", "x")
        assert seat.app.screen is library


async def test_a_plan_is_reordered_reassigned_and_extended_before_it_runs(squad, seated):
    plan = blueprint([step("a"), step("b")], scripted("worker"), scripted("other"))
    waiting = await run(squad, plan, spec_review="always")
    async with seated() as seat:
        await open_gate(seat.pilot, waiting.id)
        await seat.press(*["down"] * (waiting.pending[0].choices.index("edit") + 1), "enter")
        await seat.sees("Edit the plan")
        await seat.press("J", "a")
        await seat.paste("Sum up")
        await seat.press("tab", "enter", "up", "enter", "ctrl+s")
        await seat.sees("step-1")
        await seat.press("ctrl+s", "down", "enter")
        await seat.sees("has no", "Sum up")
        await seat.press("enter", "tab", "enter", *"oth", "enter", "ctrl+s")
        await misses(seat.pilot, "Edit the step")
        await seat.press("ctrl+s", "ctrl+s", "enter")
        assert seat.decisions(waiting.id) == []
        await seat.press("down", "enter")
        assert await seat.ended(waiting.id) == "completed"
        await seat.closed()
        steps = [(each.id, each.role, each.needs) for each in squad.inspect(waiting.id).steps]
        assert steps == [("b", "worker", ()), ("a", "worker", ("b",)), ("step-1", "other", ("a",))]


async def test_a_detail_is_not_confirmed_unseen_and_its_time_left_shows(squad, seated):
    state = squad.history((await run(squad, blueprint([step("a")]))).id).state
    async with seated() as seat:
        detail = "\n".join(f"line {number}" for number in range(60))
        expires = seat.app.link.clock() + 90
        asked = QuestionRequest(
            about="question", kind="confirmation", question="Run it?", detail=detail, expires=expires
        )
        dialog = GateDialog(seat.app.link, state, ask(state, "a", asked.question, asked).gate)
        sent = []

        async def respond(choice, answer):
            sent.append(choice)

        dialog._respond = respond
        await seat.push(dialog)
        await seat.press("down", "enter")
        await seat.sees("has not been shown yet", "1m30s left")
        assert not sent
        await seat.press("end")
        await seat.sees("line 59")
        await seat.press("down", "enter")
        await until(lambda: sent == ["approve"])
