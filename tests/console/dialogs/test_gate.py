"""Answering each kind of gate in its dialog."""

import pytest

from squad_core.model.gates import Actor
from squad_tui.dialogs import choices
from tests.console.dialogs import scenes
from tests.console.harness import screen_text
from tests.gate_runs import DECISIONS
from tests.runs import until

KEYS = {
    "clarification": ["down", "down", "enter"],
    "gap": [*"Europe", "ctrl+s"],
}


@pytest.mark.parametrize("kind", DECISIONS)
async def test_a_gate_is_answered_by_keyboard_and_its_run_finishes(at_desk, kind):
    async with at_desk() as desk:
        run_id = await desk.open(kind)
        await desk.press(*KEYS.get(kind, ["down", "enter"]))
        await desk.closed()
        assert await desk.ended(run_id) == "completed"
        wanted = DECISIONS[kind]
        assert desk.decisions(run_id) == [(wanted.get("choice", ""), wanted.get("answer", ""))]
        assert not any("elsewhere" in each.message for each in desk.app._notifications)


async def test_a_leaders_question_comes_with_the_ledger_and_takes_an_answer(at_desk):
    async with at_desk() as desk:
        await scenes.gate("escalation", desk.pilot)
        run_id = desk.dialog.run_id
        await desk.sees("may lose 9%", "Revenue peaks at $18.")
        await desk.press(*"No", "down", "enter")
        await desk.closed()
        assert desk.decisions(run_id) == [("", "No")]


async def test_a_budget_shows_what_was_spent_and_can_be_stopped(at_desk):
    async with at_desk() as desk:
        await scenes.gate("budget", desk.pilot)
        run_id = desk.dialog.run_id
        await desk.sees("52,100 tokens", "1 of 5 steps")
        await desk.press("down", "down", "enter")
        await desk.closed()
        assert desk.decisions(run_id) == [("stop", "")]


@pytest.mark.parametrize("kind", ["permission", "confirmation", "clarification"])
async def test_nothing_that_occurs_in_prose_decides_a_gate(at_desk, kind):
    async with at_desk() as desk:
        run_id = await desk.open(kind)
        await desk.type("\n y\n1\nj\nok a\n")
        await desk.press("tab", "enter", "tab", "space", "enter", "up", "enter")
        await desk.paste("approve\n")
        await desk.press("enter")
        assert not desk.dialog.sending
        assert desk.decisions(run_id) == []


async def test_typing_pasting_or_waiting_lets_go_of_a_choice(at_desk, monkeypatch):
    async with at_desk() as desk:
        run_id = await desk.open("permission")
        await desk.press("down", "x", "enter", "down")
        await desk.paste("x")
        await desk.press("enter")
        monkeypatch.setattr(choices, "HELD_S", 0.01)
        await desk.press("down")
        await until(lambda: desk.app.focused.held is None)
        await desk.press("enter")
        assert not desk.dialog.sending
        assert desk.decisions(run_id) == []


async def test_the_mouse_chooses_on_a_row_and_confirms_on_the_button(at_desk):
    async with at_desk() as desk:
        run_id = await desk.open("permission")
        await desk.pilot.click("#confirm")
        await desk.pilot.double_click(desk.app.focused.rows[1])
        assert not desk.dialog.sending
        await desk.pilot.click("#confirm")
        await desk.closed()
        assert desk.decisions(run_id) == [("same", "")]


@pytest.mark.parametrize(
    ("kind", "downs", "decision"),
    [
        ("permission", 4, ("reject", "第一行\n\tsecond")),
        ("quality_review", 2, ("repair", "第一行\n\tsecond")),
        ("permission", 1, ("once", "")),
    ],
)
async def test_a_pasted_note_goes_whole_with_reject_and_repair_only(at_desk, kind, downs, decision):
    async with at_desk() as desk:
        run_id = await desk.open(kind)
        await desk.press("tab")
        await desk.paste("第一行\r\tsecond")
        await desk.press("tab", *["down"] * downs, "enter")
        await desk.closed()
        assert desk.decisions(run_id) == [decision]


async def test_an_empty_answer_is_not_sent(at_desk):
    async with at_desk() as desk:
        run_id = await desk.open("gap")
        await desk.press("space", "ctrl+s")
        await desk.sees("Write an answer first")
        assert desk.decisions(run_id) == []


async def test_a_refused_decision_shows_why_and_keeps_the_text(at_desk):
    async with at_desk() as desk:
        run_id = await desk.open("quality_review")
        desk.squad.actor = Actor.AGENT
        await desk.press("tab", *"Cite", "tab", "down", "down", "enter")
        await desk.sees("Only a person can make this decision", "Cite", "esc later")
        desk.squad.actor = Actor.HUMAN
        await desk.press("down", "down", "enter")
        await desk.closed()
        assert desk.decisions(run_id) == [("repair", "Cite")]


async def test_a_body_that_does_not_fit_says_so_and_scrolls(at_desk):
    async with at_desk() as desk:
        await scenes.gate("quality_review", desk.pilot)
        await desk.sees("more lines · PgDn", "Approve")
        await desk.press("pagedown")
        await desk.sees("2 repairs tried", "Approve")
        await until(lambda: "PgDn" not in screen_text(desk.app))
