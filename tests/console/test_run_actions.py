"""What the operator can do to a run from the keyboard."""

from squad_tui.console.screens.main import MainScreen
from tests.console.crew import Crew
from tests.console.harness import go_to, misses, opened, screen_text, sees, shows
from tests.gate_runs import reach
from tests.repositories import repository
from tests.runs import blueprint, brief, run, scripted, step, until

TWO = [step("first"), step("second")]


async def test_steering_enters_the_next_brief(data, crew):
    await crew.start("Job", TWO)
    async with opened(data) as pilot:
        await pilot.press("s")
        await sees(pilot, "● All agents")
        await pilot.press(*"Be brief", "ctrl+s")
        await sees(pilot, "Not yet delivered")
        await crew.finish("first")
        await crew.finish("second")
    assert "Be brief" in brief(crew.squad.inspect(crew.run_id), "second")


async def test_a_field_that_is_refused_keeps_its_text(data, crew):
    await crew.start("Job", TWO)
    async with opened(data) as pilot:
        await pilot.press("equals_sign")
        await sees(pilot, "Set a field")
        await pilot.press(*"seats", "ctrl+s")
        await sees(pilot, "'seats' is not name = value")
        await pilot.press("end", *"=12", "ctrl+s")
        await sees(pilot, "seats = 12", "you")
    assert crew.squad.blackboard(crew.run_id).fields == {"seats": 12}


async def test_one_key_pauses_and_resumes(data, crew):
    await crew.start("Job", TWO)
    async with opened(data) as pilot:
        await pilot.press("p")
        await sees(pilot, "Pausing", "The operator paused it", "p resume")
        await pilot.press("p")
        await sees(pilot, "p pause", "1 step at work")


async def test_cancelling_asks_first(data, crew):
    await crew.start("Job", TWO)
    async with opened(data) as pilot:
        await pilot.press("c")
        await sees(pilot, "Cancel this run?")
        assert crew.squad.inspect(crew.run_id).status == "running"
        await pilot.press("down", "enter")
        await sees(pilot, "The operator cancelled it", "R retry")


async def test_a_failed_run_is_retried_to_its_result(data, squad):
    await run(squad, blueprint(TWO, scripted("worker", "one", {"error": "No power"}, "Powered up")))
    async with opened(data) as pilot:
        await sees(pilot, "No power")
        await pilot.press("R")
        await sees(pilot, "Powered up", "↻ rerun", "1 file intact")


async def test_quitting_with_a_run_in_flight_asks_and_then_pauses_it(data, squad):
    async def begin(own):
        crew = Crew(own, "worker")
        await crew.start("Job", TWO)
        await crew.finish("first")
        return crew.run_id

    async with opened(data) as pilot:
        run_id = await pilot.app.link.call(begin)
        await sees(pilot, "1 of 2")
        await pilot.press("q")
        await sees(pilot, "Go on in the background", "driving 1 run")
        await pilot.press("escape")
        assert pilot.app.return_code is None
        await pilot.press("ctrl+q")
        await sees(pilot, "are cut off")
        await pilot.press("down", "down", "down", "enter")
        await until(lambda: pilot.app.return_code == 0)
    left = squad.inspect(run_id)
    assert (left.status, left.steps[0].status) == ("paused", "completed")


async def test_read_only_offers_and_takes_no_order(data, squad):
    await reach(squad, "permission")
    before = {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}
    async with opened(data, read_only=True) as pilot:
        await sees(pilot, "read-only", "wants to run")
        await pilot.press(*"anspcdmMfFrxABLPet", "equals_sign", "space")
        assert isinstance(pilot.app.screen, MainScreen)
        await sees(pilot, "only watches")
        assert len(pilot.app._notifications) == 1
        assert "a answer" not in screen_text(pilot.app)
        await pilot.press("i")
        await sees(pilot, "go to the run")
        await pilot.press("enter", "colon")
        await sees(pilot, "Replay: back")
        assert "Steer" not in screen_text(pilot.app)
        assert not pilot.app.gate_presenter.dialog
    assert {path: path.read_bytes() for path in data.rglob("*") if path.is_file()} == before


async def test_a_click_on_the_banner_opens_the_gate(data, squad):
    waiting = await reach(squad, "gap")
    async with opened(data) as pilot:
        await shows(pilot, waiting.id)
        await pilot.click("#banner", offset=(5, 0))
        await sees(pilot, "esc later")


async def test_marked_runs_take_an_order_together_and_the_others_do_not(data, squad):
    spared, *marked = [(await reach(squad, "gap")).id for _ in range(3)]

    def listed(pilot):
        return [pilot.app.main.live.listing.entries[each].status for each in marked]

    def statuses():
        return [squad.inspect(each).status for each in (spared, *marked)]

    async with opened(data) as pilot:
        await pilot.press("space", "space", "s")
        await sees(pilot, "Steer · 2 runs")
        await pilot.press(*"Hurry", "ctrl+s")
        await sees(pilot, "Steered 2 runs", "2 marked")
        assert [len(squad.inspect(each).undelivered) for each in (spared, *marked)] == [0, 1, 1]
        for keys, status in ("p", "paused"), ("p", "waiting"), ("c", "cancelled"), ("R", "waiting"):
            await pilot.press(keys)
            if keys == "c":
                await sees(pilot, "Cancel 2 runs?")
                await pilot.press("down", "enter")
            await until(lambda status=status: listed(pilot) == [status] * 2)
            assert statuses() == ["waiting", status, status]
        await pilot.press("escape")
        await misses(pilot, "2 marked")


async def test_mail_enters_the_brief_of_the_role_that_was_picked(data, crew):
    await crew.start("Job", TWO)
    async with opened(data) as pilot:
        await pilot.press("M")
        await sees(pilot, "Mail a role")
        await pilot.press(*"work", "enter")
        await sees(pilot, "Mail to worker")
        await pilot.press(*"Use euros", "ctrl+s")
        await sees(pilot, "Mailed worker")
        await crew.finish("first")
        await crew.finish("second")
    assert "Use euros" in brief(crew.squad.inspect(crew.run_id), "second")


async def test_the_text_of_a_pane_and_the_path_of_the_result_are_copied(data, squad):
    done = await run(squad, blueprint(TWO, scripted("worker", "All is well.")))
    async with opened(data) as pilot:
        await pilot.press("5")
        await sees(pilot, "All is well.")
        await pilot.press("y")
        assert "All is well." in pilot.app.clipboard
        await pilot.press("Y")
        assert pilot.app.clipboard == done.deliverable


async def test_a_run_that_its_budget_stopped_is_retried(data, squad):
    costly = scripted("worker", {"output": "Costly", "usage": {"input_tokens": 60, "output_tokens": 60}})
    stopped = await run(squad, blueprint(TWO, costly), max_tokens=100, hitl_mode="auto")
    async with opened(data) as pilot:
        await sees(pilot, "1 of 2", "R retry", "A retry goes on from here")
        await pilot.press("R")
        await until(lambda: squad.history(stopped.id).state.steps.done == 2)


async def test_a_patch_is_applied_by_its_key_and_each_moment_shows_only_its_own_changes(
    data, squad, tmp_path
):
    async def write(assignment):
        (assignment.project_copy / "a.txt").write_text(f"try {assignment.attempt}\n")
        return "Good" if assignment.attempt > 1 else "Poor"

    squad.add_role({"key": "worker"}, write)
    project = repository(tmp_path / "repo", {"a.txt": "old\n"})
    await run(squad, blueprint([step("a", checks=[{"contains": "Good"}])]), project=project)
    async with opened(data) as pilot:
        await pilot.press("4", *"llll")
        await sees(pilot, "try 2")
        await go_to(pilot, "Do a. delivered")
        await sees(pilot, "+ try 1")
        assert "try 2" not in screen_text(pilot.app)
        await pilot.press("escape", "A")
        await sees(pilot, "~ a.txt")
        await pilot.press("down", "enter")
        await sees(pilot, "Changed 1 file in the work tree")
    assert (project / "a.txt").read_text() == "try 2\n"
