"""The screen of pitfalls and proposed instructions."""

from squad_tui.console.screens.pitfalls import PitfallsDialog
from tests.console.dialogs.scenes import teach
from tests.console.dialogs.test_outside_text import BAD
from tests.console.harness import misses, screen_text
from tests.runs import blueprint, run, scripted, step


async def test_a_proposal_is_accepted_and_reverted_and_a_pitfall_deleted(squad, seated):
    teach(squad, BAD)
    before = squad.roles.get("writer").instructions
    async with seated(size=(120, 36)) as seat:
        await seat.push(PitfallsDialog(seat.app.link))
        await seat.sees("writer@1", "same goal only", "a accept", "[@click=app.quit]")
        assert not set("\x1b\u202e") & set(screen_text(seat.app))
        await seat.press("a", "enter", "escape")
        assert squad.roles.get("writer").instructions == before
        await seat.press("a", "down", "enter")
        await seat.sees("u revert")
        assert squad.roles.get("writer").instructions == squad.proposals.get("writer@1").after != before
        await seat.press("u", "down", "enter")
        await seat.sees("reverted")
        assert squad.roles.get("writer").instructions == before
        await seat.press("down", "down")
        await seat.sees("Evidence")
        await seat.press("x", "down", "enter")
        await seat.sees("Pitfalls  1")
        await misses(seat.pilot, "same goal only")


async def test_a_local_pitfall_is_shared_only_after_a_warning(squad, seated, tmp_path):
    (materials := tmp_path / "notes.txt").write_text("Private notes")
    plan = blueprint([step("a")], scripted("worker", {"error": "The parser crashed"}))
    await run(squad, plan, materials=[materials])
    await squad.pitfalls.catch_up()
    async with seated(size=(120, 36)) as seat:
        await seat.push(PitfallsDialog(seat.app.link))
        await seat.sees("Only for", "s share")
        await seat.press("s")
        await seat.sees("Runs on every project")
        await seat.press("escape")
        assert squad.pitfalls.list()[0].local
        await seat.press("s", "down", "enter")
        await seat.sees("(shared)")
        await misses(seat.pilot, "s share")
        assert not squad.pitfalls.list()[0].local
