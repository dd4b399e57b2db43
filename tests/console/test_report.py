"""A report's citations in Result, and the screen with its sources and comments."""

from pathlib import Path

import pytest

from tests.console.cited_report import MARKET, REPORT, reported
from tests.console.harness import misses, opened, screen_text, sees
from tests.console.test_review import cursor
from tests.runs import until


async def open_report(pilot):
    await pilot.press("5")
    await sees(pilot, "Deliverable")
    await pilot.press("enter")
    await sees(pilot, "Report  Which", "▌")


async def test_result_marks_each_citation_and_lists_the_figures_in_no_source(data, squad):
    await reported(squad)
    async with opened(data) as pilot:
        await pilot.press("5", "z")
        await sees(
            pilot,
            "3 of 4 citations found, but not [2]",
            "2 figures in no source: 5.3% · 20,750",
            "9.2%[1], while the South's fell by 5.3%[2 ✖].",
            "✔ [1] market.txt",
            "✖ [2] market.txt",
            "South     8,300      86",
            "Picture: Sales by region · charts/sales.png",
            "• 结论：明年",
        )


@pytest.mark.parametrize("size", [(80, 24), (120, 36)])
async def test_enter_opens_a_long_source_at_the_passage_and_keys_go_from_citation_to_citation(
    data, squad, size
):
    filler = "Nothing of note on this line.\n" * 20_000
    await reported(
        squad, market=MARKET.replace("[page 2]", f"{filler}[page 2]").replace("[page 3]", f"{filler}[page 3]")
    )
    async with opened(data, size) as pilot:
        await open_report(pilot)
        await sees(pilot, "market.txt, page 2", "It is not in market.txt.", "The South lost")
        await pilot.press("]")
        await sees(pilot, "✔ found", 'East,"12,450",120')
        await pilot.press("]")
        await sees(pilot, "market.txt, page 3", "The board plans")
        await pilot.press("]")
        await sees(pilot, "[1] · 1 of 2 here", "East grew 9.2% year on year")
        await pilot.press("f")
        await sees(pilot, "In no source: 20,750")
        await pilot.press("[", "enter", "escape", "escape")
        await sees(pilot, "5 Result")


async def test_comments_on_passages_outlast_the_console_and_go_as_one_revision(data, squad):
    run_id = (await reported(squad)).run_id
    async with opened(data) as pilot:
        await open_report(pilot)
        await pilot.press("c", *"Why", "ctrl+s")
        await sees(pilot, "Line 3", "1 comment")
        await pilot.press("]", "v", "j", "c", *"Sort", "ctrl+s")
        await sees(pilot, "Lines 7–8")
        await pilot.press("G", "c", *"No", "ctrl+s")
        await sees(pilot, "3 comments")
        await pilot.press("j", "d")
        await sees(pilot, "Delete this comment?")
        await pilot.press("down", "enter")
        await until(lambda: [each.text for each in squad.review_draft(run_id).comments] == ["Why", "Sort"])
    async with opened(data) as pilot:
        pilot.app.link.squad.add_role({"key": "writer", "backend": "stub"})
        await open_report(pilot)
        await pilot.press("r")
        await sees(pilot, "With 2 comments")
        await pilot.press("ctrl+s")
        await until(lambda: len(squad.run_ids()) == 2 and not squad.review_draft(run_id).comments)
        await misses(pilot, "Report  Which")
    (revision,) = set(squad.run_ids()) - {run_id}
    told = squad.state(revision).words[-1].text
    assert "output.md:7-8**\n\n```\n| East[^3] | 12,450 | 120 |\n| South | 8,300 | 86 |\n```\n\nSort" in told


async def test_a_comment_whose_passage_was_edited_is_kept_at_the_top(data, squad):
    run_id = (await reported(squad, "One.\n\nTwo.\n")).run_id
    async with opened(data) as pilot:
        await open_report(pilot)
        await pilot.press("j", "c", *"Why", "ctrl+s")
        await until(lambda: squad.review_draft(run_id).comments)
        await pilot.press("escape")
        Path(squad.files(run_id).output.path).write_text("One.\n\nThree.\n")
        await open_report(pilot)
        await sees(pilot, "output.md:3", "Three.")
        assert "output.md:3" in cursor(pilot)[0]


async def test_a_read_only_console_shows_sources_and_takes_no_comment(data, squad):
    await reported(squad, REPORT.replace("fell 5.3%", "fell \x1b[2J"))
    async with opened(data, read_only=True) as pilot:
        await open_report(pilot)
        await sees(pilot, "“its sales fell ␛[2J”")
        screen = pilot.app.screen
        await pilot.press("c", "r")
        assert pilot.app.screen is screen
        assert "comment" not in screen_text(pilot.app)
