"""The screen of pitfalls and proposed instructions."""

from squad_tui.screens.lessons import Lessons
from tests.console.dialogs.scenes import teach
from tests.console.dialogs.test_outside_text import BAD
from tests.console.harness import misses, screen_text


async def test_a_proposal_is_accepted_and_reverted_and_a_pitfall_deleted(squad, seated):
    teach(squad, BAD)
    before = squad.roles.get("writer").instructions
    async with seated(size=(120, 36)) as seat:
        await seat.push(Lessons(seat.app.link))
        await seat.sees("writer@1", "observe-only", "a accept", "[@click=app.quit]")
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
        await misses(seat.pilot, "observe-only")
