"""Answering each kind of gate in its dialog."""

import pytest
from textual import events

from squad_core.model.gates import Actor
from squad_core.model.outcomes import QuestionRequest
from squad_tui.console.dialogs import choices
from tests.console.dialogs import scenes
from tests.console.dialogs.test_outside_text import show, state_of
from tests.console.harness import screen_text
from tests.gate_runs import DECISIONS
from tests.runs import until

KEYS = {
    "clarification": ["down", "down", "enter"],
    "gap": [*"Europe", "ctrl+s"],
}


@pytest.mark.parametrize("kind", DECISIONS)
async def test_a_gate_is_answered_by_keyboard_and_its_run_finishes(seated, kind):
    async with seated() as seat:
        run_id = await seat.open(kind)
        await seat.press(*KEYS.get(kind, ["down", "enter"]))
        await seat.closed()
        assert await seat.ended(run_id) == "completed"
        wanted = DECISIONS[kind]
        assert seat.decisions(run_id) == [(wanted.get("choice", ""), wanted.get("answer", ""))]
        assert not any("elsewhere" in each.message for each in seat.app._notifications)


async def test_a_leaders_question_comes_with_the_ledger_and_takes_an_answer(seated):
    async with seated() as seat:
        await scenes.gate("escalation", seat.pilot)
        run_id = seat.dialog.run_id
        await seat.sees("may lose 9%", "Revenue peaks at $18.")
        await seat.press(*"No", "down", "enter")
        await seat.closed()
        assert seat.decisions(run_id) == [("", "No")]


async def test_a_budget_shows_what_was_spent_and_can_be_stopped(seated):
    async with seated() as seat:
        await scenes.gate("budget", seat.pilot)
        run_id = seat.dialog.run_id
        await seat.sees("52.1k tokens", "1 of 5 steps")
        await seat.press("down", "down", "enter")
        await seat.closed()
        assert seat.decisions(run_id) == [("stop", "")]


@pytest.mark.parametrize("kind", ["permission", "confirmation", "clarification"])
async def test_nothing_that_occurs_in_prose_decides_a_gate(seated, kind):
    async with seated() as seat:
        run_id = await seat.open(kind)
        await seat.type("\n y\n1\nj\nok a\n")
        await seat.press("tab", "enter", "tab", "space", "enter", "up", "enter")
        await seat.paste("approve\n")
        await seat.press("enter")
        assert not seat.dialog.sending
        assert seat.decisions(run_id) == []


async def test_typing_pasting_or_waiting_lets_go_of_a_choice(seated, monkeypatch):
    async with seated() as seat:
        run_id = await seat.open("permission")
        await seat.press("down", "x", "enter", "down")
        await seat.paste("x")
        await seat.press("enter")
        monkeypatch.setattr(choices, "HELD_S", 0.01)
        await seat.press("down")
        await until(lambda: seat.app.focused.held is None)
        await seat.press("enter")
        assert not seat.dialog.sending
        assert seat.decisions(run_id) == []


async def test_keys_that_arrive_in_one_burst_with_escape_do_not_reach_the_dialog(seated):
    async with seated() as seat:
        run_id = await seat.open("permission")
        dialog = seat.dialog
        for key in ("escape", "down", "enter"):
            seat.app.post_message(events.Key(key, None))
        await seat.closed()
        await seat.pilot.pause()
        assert not dialog.sending
        assert seat.decisions(run_id) == []


async def test_the_mouse_chooses_on_a_row_and_confirms_on_the_button(seated):
    async with seated() as seat:
        run_id = await seat.open("permission")
        await seat.pilot.click(offset=(0, 0))
        await seat.pilot.click("#question")
        await seat.pilot.click("#confirm")
        await seat.pilot.double_click(seat.app.focused.rows[1])
        assert not seat.dialog.sending
        await seat.pilot.click("#confirm")
        await seat.closed()
        assert seat.decisions(run_id) == [("same", "")]


@pytest.mark.parametrize(
    ("kind", "downs", "decision"),
    [
        ("permission", 4, ("reject", "第一行\n\tsecond")),
        ("quality_review", 2, ("repair", "第一行\n\tsecond")),
        ("permission", 1, ("once", "第一行\n\tsecond")),
        ("quality_review", 1, ("approve", "第一行\n\tsecond")),
    ],
)
async def test_a_pasted_note_goes_whole_with_any_choice(seated, kind, downs, decision):
    async with seated() as seat:
        run_id = await seat.open(kind)
        await seat.press("tab")
        await seat.paste("第一行\r\tsecond")
        await seat.press("tab", *["down"] * downs, "enter")
        await seat.closed()
        assert seat.decisions(run_id) == [decision]


async def test_a_note_is_not_lost_to_the_plan_editor(seated):
    async with seated() as seat:
        await scenes.gate("spec_review", seat.pilot)
        run_id = seat.dialog.run_id
        edit = seat.dialog.gate.choices.index("edit")
        await seat.press("tab", *"Cite", "tab", *["down"] * (edit + 1), "enter")
        await seat.sees("A note cannot go with Edit", "Cite")
        assert seat.decisions(run_id) == []


async def test_an_empty_answer_is_not_sent(seated):
    async with seated() as seat:
        run_id = await seat.open("gap")
        await seat.press("space", "ctrl+s")
        await seat.sees("Write an answer first")
        assert seat.decisions(run_id) == []


async def test_a_refused_decision_shows_why_and_keeps_the_text(seated):
    async with seated() as seat:
        run_id = await seat.open("quality_review")
        seat.squad.actor = Actor.AGENT
        await seat.press("tab", *"Cite", "tab", "down", "down", "enter")
        await seat.sees("Only a person can make this decision", "Cite", "esc later")
        seat.squad.actor = Actor.HUMAN
        await seat.press("down", "down", "enter")
        await seat.closed()
        assert seat.decisions(run_id) == [("repair", "Cite")]


async def test_a_body_that_does_not_fit_says_so_and_scrolls(seated):
    async with seated() as seat:
        await scenes.gate("quality_review", seat.pilot)
        await seat.sees("more lines · PgDn", "Approve")
        await seat.press("pagedown")
        await seat.sees("2 repairs tried", "Approve")
        await until(lambda: "PgDn" not in screen_text(seat.app))


async def test_a_question_that_expires_counts_down(squad, seated):
    state = await state_of(squad, "Goal")
    async with seated() as seat:
        asked = QuestionRequest(about="question", kind="gap", question="?", expires=1045)
        seat.app.link.clock = lambda: 1000
        await show(seat, state, asked)
        await seat.sees("▲ 45s left; unanswered, the run fails.")
        seat.app.link.clock = lambda: 1040
        await seat.sees("▲ 5s left")
