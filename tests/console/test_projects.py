"""The list, the inbox, gates and the new-run form know a run's project."""

from squad_core import Squad
from squad_core.api.project_names import current_repository
from tests.console.harness import misses, opened, ready, screen_text, sees
from tests.engine.test_merges import conflicting
from tests.project_runs import ASKS, PLAIN, patched, project
from tests.runs import Clock, run


async def test_the_list_names_projects_and_shows_one(data, squad, tmp_path):
    shop = await patched(squad, project(tmp_path / "shop"), "Prices")
    await patched(squad, project(tmp_path / "[b]log"), "Posts")
    await run(squad, PLAIN, "Poem")
    async with opened(data) as pilot:
        await sees(pilot, "shop Prices", "[b]log Posts", "✔ Poem")
        await pilot.press("o")
        await sees(pilot, "All projects", "3 runs")
        await pilot.press(*"shop ", "enter")
        await sees(pilot, "in shop", "1 of 3")
        assert pilot.app.main.live.selected == shop.id
        await pilot.press("escape")
        await sees(pilot, "✔ Poem")
        await pilot.press("/", *"[b]log", "enter")
        await sees(pilot, "1 of 3", "[b]log Posts")


async def test_a_patch_is_marked_until_any_process_applies_it(data, squad, tmp_path):
    done = await patched(squad, project(tmp_path / "shop"))
    async with opened(data) as pilot:
        await sees(pilot, "± unapplied")
        squad.apply(done.id)
        await misses(pilot, "± unapplied")


async def test_the_inbox_and_a_gate_name_the_project_and_no_gate_is_hidden_unsaid(data, squad, tmp_path):
    await run(squad, ASKS, "Prices", project=project(tmp_path / "shop"))
    await run(squad, ASKS, "Posts", project=project(tmp_path / "blog"))
    async with opened(data) as pilot:
        await pilot.press("i")
        await sees(pilot, "shop · Prices", "blog · Posts")
        await pilot.press("o")
        await sees(pilot, "All projects")
        await pilot.press("down", "enter")
        await sees(pilot, "1 in shop · 1 elsewhere")
        assert "blog · Posts" not in screen_text(pilot.app)
        await pilot.press("enter")
        await sees(pilot, " · shop ─")


async def test_the_form_offers_the_repository_and_takes_it_only_when_asked(
    data, squad, tmp_path, monkeypatch
):
    shop = project(tmp_path / "shop")
    monkeypatch.chdir(shop / "src")
    await run(squad, PLAIN)
    async with opened(data) as pilot:
        pilot.app.link.repository = current_repository()
        await pilot.press("n")
        await sees(pilot, "ctrl+r takes the repository that you are in: shop")
        box = pilot.app.screen.query_one("#project")
        assert box.text == ""
        await pilot.press("ctrl+r")
        assert box.text == str(shop)
        box.text = ""
        await pilot.press("ctrl+t", "down", "down", "enter")
        await ready(pilot)
        assert box.text == str(shop)


async def test_a_prune_shows_what_goes_and_asks_first(data, tmp_path):
    async with Squad(data, clock=(clock := Clock())) as squad:
        kept = await patched(squad, project(tmp_path / "shop"), "Prices")
        await run(squad, PLAIN, "Poem")
        clock.now += 3 * 86_400
        async with opened(data, clock=clock) as pilot:
            await pilot.press("D")
            await sees(pilot, "Older than")
            await pilot.press("x")
            await sees(pilot, "Give a number of days")
            await pilot.press("ctrl+s")
            await sees(pilot, "Nothing is listed to free")
            await pilot.press("backspace", "2")
            await sees(pilot, "Frees 1 run", "3d  Poem", "Spared: 1 run with a patch")
            await pilot.press("ctrl+s")
            await sees(pilot, "Delete these?")
            await pilot.press("enter", "escape")
            await sees(pilot, "Frees 1 run")
            assert len(squad.run_ids()) == 2
            await pilot.press("ctrl+s")
            await sees(pilot, "Delete these?")
            await pilot.press("down", "enter")
            await sees(pilot, "Freed 1 run")
            await misses(pilot, "Poem")
            assert squad.run_ids() == [kept.id] == [pilot.app.main.live.selected]


async def test_a_conflicts_gate_gives_the_whole_path_to_edit_in(data, squad, tmp_path):
    _, waiting = await conflicting(squad, tmp_path)
    async with opened(data) as pilot:
        await sees(pilot, "needs you")
        await pilot.press("a")
        await sees(pilot, f"Edit in  {waiting.folder[:20]}")
