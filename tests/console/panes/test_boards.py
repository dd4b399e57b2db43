"""The panes that one topology fills, and the graph of every topology."""

import json
import re

import pytest
from textual.events import MouseScrollUp

from squad_core.model.usage import Usage
from tests.conformance.scripts import decision
from tests.conformance.test_conformance import CASES
from tests.console import squads
from tests.console.harness import misses, opened, ready, screen_text, sees
from tests.runs import blueprint, run, scripted, step, until

SHOWN = {
    "sequential": ["3 of 3"],
    "parallel": ["─┴─", "4 of 4"],
    "loop": ["↻ 3/3"],
    "router": ["◆ branches", "not taken"],
    "evaluator_optimizer": ["↻ revision"],
    "long_running": ["2 of 2"],
    "leader": ["6 Ledger", "Asked you", "answered  Europe", "Replanned", "Closed", "5 turns, 1 replan left"],
    "handoff": ["→ editor", "→ legal", "+ handoff"],
    "group_chat": ["Do pro. seat", "6 Chat", "▎ operator", "Keep it cheap.", "ann closed the chat"],
    "review": ["6 Findings", "Dropped 3 unverified", "◐ partial", "✖ refuted", "✔ confirmed"],
    "task_board": ["6 Board", "Done 4"],
    "mailbox": ["+ woken", "ann → bo", "Looks right", "✔ read"],
}


@pytest.mark.parametrize("topology", CASES)
async def test_each_topology_shows_plainly_and_brings_its_pane_forward(data, squad, topology):
    plan, operator, options, _ = CASES[topology]
    result = await run(squad, plan, topology=topology, **options)
    while not result.status.ended:
        await operator(squad, result)
        result = await squad.wait(result.id)
    async with opened(data, (160, 70)) as pilot:
        await sees(pilot, *SHOWN[topology])


@pytest.mark.parametrize("size", [(80, 24), (120, 36), (200, 60)])
async def test_digits_reach_every_pane_and_an_empty_one_says_what_would_appear(data, crew, size):
    await crew.start("Job", [step("a")])
    empty = ["No ledger", "No chat", "No findings", "No cards", "Nothing checked", "Nothing spent"]
    async with opened(data, size) as pilot:
        for key, text in zip("66667890", [*empty, "▸ Run ", "No mail"], strict=True):
            await pilot.press(key)
            await sees(pilot, text)


async def test_more_leads_to_the_tabs_that_do_not_fit(data, crew):
    await crew.start("Job", [step("a")])
    async with opened(data, (80, 24)) as pilot:
        for text in "Nothing spent", "▸ Run ", "No mail":
            lines = screen_text(pilot.app).split("\n")
            y = next(y for y, line in enumerate(lines) if " More " in line)
            await pilot.click(offset=(lines[y].index("More"), y))
            await sees(pilot, text)


async def test_the_operator_speaks_in_a_chat_and_a_draft_survives_escape(data, crew):
    chat = await squads.chatting(crew.squad)
    async with opened(data) as pilot:
        await pilot.press("6", "enter", *"q/1 好", "escape")
        await misses(pilot, "enter sends")
        await pilot.press("enter", "!", "enter")
        await sees(pilot, "▎ q/1 好!", "enter sends")
        assert crew.squad.history(chat.run_id).state.chat[-1].text == "q/1 好!"
        await chat.log("turn-3", "选“有数”")
        await sees(pilot, "▎ 访谈", "选“有")
        await pilot.press("@", "x", "enter")
        await sees(pilot, "Nobody in the chat")
        await crew.squad.cancel(chat.run_id)
        await misses(pilot, "Nobody in the chat")
        await misses(pilot, "Say something")


async def test_a_read_only_console_has_no_box_to_speak_in(data, crew):
    await squads.chatting(crew.squad)
    async with opened(data, read_only=True) as pilot:
        await sees(pilot, "speaking")
        await pilot.press("6", "enter")
        await ready(pilot)
        assert "Say something" not in screen_text(pilot.app)
        assert "enter sends" not in screen_text(pilot.app)


async def test_a_long_chat_is_wrapped_only_near_the_screen_and_all_of_it_can_be_reached(data, squad):
    speaker = scripted("worker", *(f"Message {n}. " + "word " * (n % 40) + f"end{n}." for n in range(300)))
    await run(
        squad, blueprint([step("seat")], speaker), topology="group_chat", max_turns=300, durability="exit"
    )
    async with opened(data) as pilot:
        await pilot.press("6", "G")
        await sees(pilot, "end299.")
        chat = pilot.app.focused
        assert not chat.sheet.lines.wrapped(150)
        await pilot.press("slash", *"end150", "enter")
        await ready(pilot)
        assert "Message 150." in chat.selection()
        assert chat.file_behind().endswith("152_worker/output.md")
        await pilot.press("g")
        await sees(pilot, "▎ Message 0.")


async def test_findings_tell_each_verdict_with_its_reasons(data, crew):
    review = await squads.reviewed(crew.squad)
    async with opened(data, (160, 70)) as pilot:
        await sees(pilot, "● verifying", "? unchecked", "The model timed out.", "The template escapes it.")
        await pilot.press("6", "k")
        await sees(pilot, "VERDICT: PASS")
        assert pilot.app.focused.selection().startswith("[critical] auth/reset.py:48 (confirmed)")
        await crew.squad.cancel(review.run_id)
        await sees(pilot, "Dropped 4 unverified")


async def test_each_task_of_a_turn_has_its_own_outcome_in_the_ledger(data, squad):
    tasks = [{"role": "ann", "task": "Price North"}, {"role": "bo", "task": "Price South"}]
    boss = scripted("boss", decision("delegate", tasks=tasks), decision("close", deliverable="task-1a"))
    plan = blueprint([], boss, scripted("ann", "Ten euros"), scripted("bo", {"error": "no data"}))
    await run(squad, plan, topology="leader", leader_role="boss")
    async with opened(data, (160, 60)) as pilot:
        await sees(pilot, "7 turns, 2 replans left", "Deliverable: task-1a")
        shown = re.findall(
            r"│ (Price \w+|✔ progress|≡ stall)", screen_text(pilot.app).partition("replans left")[2]
        )
        assert shown == ["Price North", "✔ progress", "Price South", "≡ stall"]


async def test_a_merged_finding_shows_all_its_finders_and_wordings(data, squad):
    short, long = (
        json.dumps([{"location": "a.py:8", "issue": f"The name reaches SQL raw{more}."}])
        for more in ("", ", sadly")
    )
    roles = scripted("ann", short), scripted("bo", long), scripted("checker", "VERDICT: PASS")
    plan = blueprint([step("a", "ann"), step("b", "ann"), step("c", "bo")], *roles)
    await run(squad, plan, topology="review", review_verify_role="checker")
    async with opened(data, (160, 40)) as pilot:
        await sees(pilot, "ann ×2, bo", "= a.py:8: The name reaches SQL raw, sadly.")


async def test_a_failed_finder_never_looks_like_a_clean_review(data, squad):
    roles = scripted("worker", "[]", {"error": "no model"}), scripted("checker")
    await run(
        squad, blueprint([step("a"), step("b")], *roles), topology="review", review_verify_role="checker"
    )
    async with opened(data, (160, 40)) as pilot:
        await sees(pilot, "None found, but the review is incomplete", "gave no result: no model")


async def test_findings_beyond_the_cap_are_counted_and_listed(data, squad):
    found = [{"location": f"app.py:{n}", "issue": f"Fault {n}", "severity": "critical"} for n in range(3)]
    roles = scripted("worker", json.dumps(found)), scripted("checker", "VERDICT: PASS")
    options = {"topology": "review", "review_verify_role": "checker", "max_findings": 1}
    await run(squad, blueprint([step("a")], *roles), **options)
    async with opened(data, (100, 50)) as pilot:
        await sees(pilot, "Degraded")
        await pilot.press("6")
        await sees(pilot, "2\xa0unchecked", "2 over max_findings", "Fault 1", "Fault 2")


async def test_a_lease_counts_down(data, crew):
    await squads.on_a_board(crew.squad)
    async with opened(data, clock=crew.squad.clock) as pilot:
        await sees(pilot, "rig-2", "38s left", "Free to claim 1", "Blocked 1")
        crew.squad.clock.now += 30
        await sees(pilot, " 8s left")


async def test_usage_that_was_not_reported_is_unknown_and_not_zero(data, crew):
    await crew.start("Job", [step("a"), step("b")])
    await crew.finish("a", tokens=2000)
    await crew.log("b", "at work")
    crew.working["b"].spend("silent", Usage(unmetered_calls=1))
    async with opened(data) as pilot:
        await pilot.press("8")
        await sees(pilot, "1 call reported nothing", "2.0k+", "?       ?")


async def test_the_wheel_reads_back_through_a_long_chat_without_skipping(data, squad):
    speaker = scripted("worker", *(f"Message {n}. " + "word " * (n % 7 * 9) for n in range(100)))
    await run(
        squad, blueprint([step("seat")], speaker), topology="group_chat", max_turns=100, durability="exit"
    )
    async with opened(data) as pilot:
        await pilot.press("6", "G")
        await sees(pilot, "Message 99.")
        chat = pilot.app.focused

        def rows():
            return [chat.render_line(y).text for y in range(2, chat.size.height)]

        for _ in range(50):
            before = rows()
            chat.post_message(MouseScrollUp(chat, 5, 5, 0, 0, 0, False, False, False))
            await until(lambda before=before: rows() != before)
            assert rows()[2:] == before[:-2]
