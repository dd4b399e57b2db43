"""From a review's findings to an applied patch, by the keyboard."""

from squad_core import Squad
from tests.console.harness import misses, opened, ready, screen_text, sees
from tests.reviews import branched, fixes, review, review_plan
from tests.runs import brief, until


async def reviewed(data, tmp_path, plan=None):
    async with Squad(data) as squad:
        return await review(squad, branched(tmp_path / "calc"), plan)


async def test_a_marked_finding_becomes_a_fix(data, tmp_path, model, squad):
    model(fixes)
    original = await reviewed(data, tmp_path)
    async with opened(data, (160, 60)) as pilot:
        await pilot.press("6")
        await sees(pilot, "2 ▸     return a - b", "1 │ def add(a, b):", "space mark", "r fix")
        assert "r revise" not in screen_text(pilot.app)
        await pilot.press("*")
        await sees(pilot, "2 marked to fix")
        await pilot.press("*", "k", "k", "k", "space")
        await sees(pilot, "1 marked to fix", "◆ 1")
        assert not pilot.app.main.live.marked
        await pilot.press("r")
        await sees(pilot, "Fix 1 finding", "1. add subtracts", "writes files")
        await pilot.press(*"Gently", "ctrl+s")
        live = pilot.app.main.live
        await until(lambda: live.state and live.state.id != original.id and live.state.ending)
        await sees(pilot, "Fix: add subtracts", "Completed")
    done = squad.inspect(live.selected)
    assert done.patch and "Gently" in brief(done, "fix") and "negative" not in brief(done, "fix")


async def test_with_no_marks_all_confirmed_are_offered_and_a_missing_model_is_named(data, tmp_path):
    await reviewed(data, tmp_path)
    async with opened(data) as pilot:
        await pilot.press("r")
        await sees(pilot, "Fix 2 findings", "2. No test of negative numbers")
        await pilot.press("ctrl+s")
        await sees(pilot, "✖ No model")
        await pilot.press("escape")
        await misses(pilot, "Fix 2 findings")
        await pilot.press("space")
        await ready(pilot)
        assert len(pilot.app.main.live.marked) == 1


async def test_with_none_confirmed_the_operator_is_told_to_mark_some(data, tmp_path):
    await reviewed(data, tmp_path, review_plan(verdicts=["FAIL"] * 3))
    async with opened(data) as pilot:
        await pilot.press("r")
        await sees(pilot, "No finding was confirmed")
