"""The review screen, from the keyboard."""

import pytest

from squad_core.model.comments import Comment, ReviewDraft
from squad_core.model.diffs import Place
from tests.console.harness import misses, opened, screen_text, sees
from tests.repositories import contents, git, numbered, worked_on
from tests.runs import blueprint, run, scripted, step, until

BEFORE = {"a.py": numbered(), "b.txt": b"b\n"}
AFTER = {"a.py": numbered({2: "two", 20: "twenty"}), "b.txt": b"B\n", "c.txt": b"c\n"}


@pytest.fixture
async def worked(crew, tmp_path):
    return await worked_on(crew.squad, tmp_path, BEFORE, AFTER, AFTER | {"c.txt": b"revised\n"})


def cursor(pilot):
    """The words of the lines that have the cursor's bar."""
    return [
        " ".join(line.partition("▌")[2].strip("│ ▁▂▃▄▅▆▇").split())
        for line in screen_text(pilot.app).split("\n")
        if "▌" in line
    ]


async def review(pilot):
    await pilot.press("v")
    await sees(pilot, "The whole change ·")


@pytest.mark.parametrize("size", [(80, 24), (120, 36)])
async def test_keys_go_from_hunk_to_hunk_and_from_file_to_file(data, worked, size):
    async with opened(data, size) as pilot:
        await review(pilot)
        for keys, line in [
            ("] ]", "@@ 17–23 line 16"),
            ("j j j j j", "20 + twenty"),
            ("w w", "20 + twenty"),
            ("}", "M b.txt +1 −1"),
            ("G", "1 + c"),
            ("g tab j j enter", "A c.txt +1"),
            ("/ t w e n enter", "20 + twenty"),
            ("escape e k k k k k k", "16 16 line 16"),
        ]:
            await pilot.press(*keys.split())
            await until(lambda line=line: cursor(pilot) == [line])


async def test_comments_outlast_a_slip_and_the_console_and_go_as_one_revision(data, crew, worked):
    _, run_id = worked
    async with opened(data) as pilot:
        await review(pilot)
        await pilot.press("]", "j", "v", "j", "j", "c", *"Why", "escape")
        await misses(pilot, "ctrl+s")
        await pilot.press("c", "?", "ctrl+s")
        await sees(pilot, "Lines 1–2", "Why?")
        await pilot.press("}", "c", *"No", "ctrl+s", "C", "d", "enter", "escape", "c", "!", "ctrl+s")
        await sees(pilot, "2 comments", "No!")
        await until(
            lambda: [each.text for each in crew.squad.review_draft(run_id).comments] == ["Why?", "No!"]
        )
    async with opened(data) as pilot:
        await pilot.press("r")
        await sees(pilot, "With 2 comments", "a.py:1-2")
        await pilot.press("escape")
        await review(pilot)
        # The role's function is in the other Squad.
        pilot.app.link.squad.add_role({"key": "worker"}, lambda assignment: None)
        await pilot.press("r", "ctrl+s")
        await until(lambda: pilot.app.screen is pilot.app.main and pilot.app.main.live.selected != run_id)
        revision = pilot.app.main.live.selected
        await until(lambda: "revise" in crew.squad.state(revision).steps)
    assert (
        crew.squad.state(revision)
        .steps["revise"]
        .spec.task.endswith(
            "a.py:1-2**\n\n```\n line 1\n-line 2\n+two\n```\n\nWhy?\n\n**Comment 2 of 2 · b.txt**\n\nNo!"
        )
    )
    assert crew.squad.review_draft(run_id) == ReviewDraft()


async def test_a_hunk_and_a_file_are_left_out_and_applied_later(data, worked):
    repo, _ = worked
    async with opened(data) as pilot:
        await review(pilot)
        await pilot.press("X", "]", "x", "}", "}", "x")
        await sees(pilot, "2 left out", "◐ a.py", "✖ c.txt")
        await pilot.press("A")
        await sees(pilot, "The checks ran on the whole change", "a.py:17-23  left out", "Fix the sums")
        await pilot.press("down", "enter")
        await sees(pilot, "partly applied", "✔ b.txt", "M a.py")
        assert contents(repo) == {"a.py": numbered({2: "two"}), "b.txt": b"B\n"}
        await pilot.press("A")
        await sees(pilot, "2 files", "+ c.txt")
        await pilot.press("down", "enter")
        await sees(pilot, "✔ applied to the work tree")
        assert contents(repo) == AFTER


async def test_an_edited_commit_message_survives_closing_the_dialog(data, worked):
    repo, run_id = worked
    async with opened(data) as pilot:
        await pilot.press("A")
        await sees(pilot, "Fix the sums")
        await pilot.press("shift+tab", *"Cart: ", "escape", "A")
        await sees(pilot, "Cart: Fix the sums")
        await pilot.press("down", "down", "enter")
        await sees(pilot, "Changed 3 files")
    assert git(repo, "log", "-1", "--format=%s", f"squad/{run_id}") == "Cart: Fix the sums\n"


async def test_a_revision_shows_what_changed_since(data, crew, worked):
    await crew.squad.wait(await crew.squad.revise(worked[1], "Again"))
    async with opened(data) as pilot:
        await review(pilot)
        await pilot.press("s")
        await sees(pilot, "Since the run it revises · 1 of 1", "- c", "+ revised")
        await pilot.press("s")
        await sees(pilot, "The whole change · 3 of 3")


async def test_a_revised_report_takes_comments_too(data, squad):
    writer = scripted("worker", {"when": "Again", "output": "New", "otherwise": {"output": "Old"}})
    first = await run(squad, blueprint([step("a")], writer))
    revision = await squad.wait(await squad.revise(first.id, "Again"))
    async with opened(data) as pilot:
        await review(pilot)
        await pilot.press("G", "c", "!", "ctrl+s")
        await sees(pilot, "1 comment", "Line 1")
        await until(lambda: squad.review_draft(revision.id).comments)
    assert squad.review_draft(revision.id).comments == (
        Comment(text="!", path="output.md", line=1, quote="New"),
    )


async def test_a_console_that_only_watches_reads_the_review_and_changes_nothing(data, crew, worked):
    draft = ReviewDraft(
        comments=(Comment(text="[b]\x1b[2J", path="gone.py", line=3),), left_out=(Place("b.txt"),)
    )
    crew.squad.keep_review_draft(worked[1], draft)
    async with opened(data, read_only=True) as pilot:
        await review(pilot)
        await sees(pilot, "gone.py:3", "[b]␛[2J", "✖ b.txt")
        screen = pilot.app.screen
        await pilot.press("d", "j", "x", "X", "c", "r", "A")
        assert pilot.app.screen is screen
    assert crew.squad.review_draft(worked[1]) == draft


async def test_a_patch_that_another_process_applies_loses_its_mark(data, crew, worked):
    async with opened(data) as pilot:
        await sees(pilot, "unapplied")
        crew.squad.apply(worked[1])
        await misses(pilot, "unapplied")
