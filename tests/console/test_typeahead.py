"""Keys that reach a real pseudo-terminal in one burst act as the same keys typed slowly."""

import asyncio
import time

import pytest
from textual import events

from benchmarks.workloads.seat import Seat
from squad_core import Squad
from squad_tui.console import typeahead
from tests.cli.conftest import COMMAND
from tests.console.harness import misses, opened, screen_text, sees
from tests.gate_runs import reach
from tests.project_runs import project
from tests.runs import blueprint, run, scripted, step, until

ESCAPE, SEND, DOWN, BACK = "\x1b", "\x13", "\x1b[B", "\x7f"
PROSE = "pause and quit, 快一点"
"""Its letters are the keys that pause, answer, steer, delete and quit."""


def watch_until(seat, condition):
    """A terminal that nobody reads would stop the console."""
    for _ in range(1500):
        if condition():
            return
        seat.watch(0.02)
    raise AssertionError(seat.painted[-6000:].decode(errors="replace"))


def steering(squad, run_id):
    return [each.text for each in squad.inspect(run_id).undelivered]


@pytest.mark.parametrize("ready", ["1 Runs", "a answer"], ids=["while it loads", "once loaded"])
async def test_a_form_is_opened_filled_and_sent(squad, ready, tmp_path):
    repo = project(tmp_path / "shop")
    waiting = await reach(squad, "gap")
    squad.add_role(scripted("worker", keywords=["pause"]))
    with Seat(COMMAND) as seat:
        seat.sees(ready)
        seat.type(f"n{PROSE}x{BACK}!\t\t{repo}{SEND}")
        seat.sees(f"Graph · {PROSE}!")
    (started,) = (squad.history(each).state for each in squad.run_ids() if each != waiting.id)
    assert (started.goal, started.created.project.path) == (f"{PROSE}!", str(repo))
    assert squad.inspect(waiting.id).status == waiting.status


async def test_text_follows_each_key_that_opens_or_leaves_a_box(squad):
    first = await run(squad, blueprint([step("a", requires_approval=True)]), "Older")
    gap = await reach(squad, "gap")
    with Seat(COMMAND) as seat:
        seat.sees("a answer")
        seat.type(
            f"/job\radraft{ESCAPE}s{PROSE}{SEND}/{BACK * 3}older\rMworker\rmail{SEND}?{ESCAPE}=x = 1{SEND}"
        )
        watch_until(seat, lambda: "x" in squad.history(first.id).state.fields)
        assert (steering(squad, gap.id), steering(squad, first.id)) == ([PROSE], ["mail"])
        assert [len(squad.inspect(each.id).pending) for each in (first, gap)] == [1, 1]
        seat.type(f"i{DOWN}\r, then more{SEND}")
        watch_until(seat, lambda: squad.history(gap.id).state.ending)
    assert [each.answer for each in squad.history(gap.id).state.gaps] == ["draft, then more"]


async def test_enter_after_escape_confirms_no_choice(squad):
    waiting = await reach(squad, "confirmation")
    with Seat(COMMAND) as seat:
        seat.sees("a answer")
        seat.type(f"a{DOWN}{ESCAPE}\rsdone{SEND}")
        seat.sees("Steered")
    assert squad.inspect(waiting.id).pending == waiting.pending


async def test_nested_forms_take_their_own_keys(squad):
    squad.add_role(scripted("worker"))
    with Seat(COMMAND) as seat:
        seat.sees("Run the demo")
        seat.type(f"Lbjob\tA job\t\t\t\taDraft it\t\tFirst{SEND}aCheck it{SEND}K{SEND}")
        watch_until(seat, lambda: squad.blueprints.list().items)
    saved = squad.blueprints.get("job")
    assert (saved.name, [each.label for each in saved.steps]) == ("A job", ["Check it", "First"])


@pytest.mark.parametrize("last", ["o", "backspace", "enter"])
async def test_the_rest_of_an_answer_gives_no_order_when_its_gate_is_settled_elsewhere(squad, data, last):
    waiting = await reach(squad, "gap")
    async with opened(data) as pilot:
        pilot.app.typeahead.clock = lambda: now
        now = 0
        await pilot.press("a", *"Eur", last)
        await squad.respond(waiting.id, choice="skip")
        await misses(pilot, "esc later")
        await pilot.press(*"one day?")
        assert pilot.app.screen is pilot.app.main
        assert "Graph" in screen_text(pilot.app)
        now = 5
        await pilot.press("n")
        await sees(pilot, "New run")


@pytest.mark.parametrize(("key", "dialog"), [("a", "esc later"), ("d", "cannot be undone")])
async def test_no_choice_is_made_before_it_is_drawn(squad, key, dialog):
    waiting = await reach(squad, "confirmation")
    with Seat(COMMAND) as seat:
        seat.sees("1 Runs")
        seat.type(f"{key}{DOWN}\r{ESCAPE}sdone{SEND}")
        seat.sees(dialog)
        watch_until(seat, lambda: steering(squad, waiting.id))
    assert squad.inspect(waiting.id).pending == waiting.pending


async def test_alt_with_a_letter_stays_in_its_text_box(squad):
    waiting = await reach(squad, "gap")
    with Seat(COMMAND) as seat:
        seat.sees("a answer")
        seat.type("sa note")
        seat.sees("a note")
        seat.type(f"{ESCAPE}p")
        seat.watch(0.3)
        seat.type(SEND)
        seat.sees("Steered")
    assert squad.inspect(waiting.id).status == "waiting"


@pytest.mark.parametrize("key", ["s", "=", "r", "f"])
async def test_escape_keeps_what_was_typed(squad, data, key):
    await run(squad, blueprint([step("a", requires_approval=key in "s=")]))
    async with opened(data) as pilot:
        await pilot.press(key, *"x=kept", "escape")
        await misses(pilot, "x=kept")
        await pilot.press(key)
        await sees(pilot, "x=kept")


async def test_an_order_that_gets_no_answer_holds_back_one_key_only(squad, data, monkeypatch):
    await reach(squad, "gap")
    monkeypatch.setattr(Squad, "pause", lambda *_: asyncio.Event().wait())
    monkeypatch.setattr(typeahead, "_PATIENCE_S", 0.05)
    async with opened(data) as pilot:
        await pilot.press("p", "j")
        monkeypatch.setattr(typeahead, "_PATIENCE_S", 600)
        monkeypatch.setattr(typeahead, "_STUCK_S", 600)
        await pilot.press("k", "j", "n")
        await sees(pilot, "New run")


@pytest.mark.parametrize(("gap", "zoomed"), [(0.03, True), (0, False)], ids=["held", "a burst"])
async def test_the_late_repeats_of_a_held_key_are_dropped(squad, data, gap, zoomed):
    await reach(squad, "gap")
    async with opened(data) as pilot:
        began = time.monotonic() - 5
        for count in range(4):
            (key := events.Key("z", "z")).time = began + count * gap
            pilot.app.typeahead.add(key)
        await pilot.pause()
        assert pilot.app.main.tabular is zoomed


async def test_a_handler_that_hangs_holds_back_one_key_only(squad, data, monkeypatch):
    await reach(squad, "gap")
    monkeypatch.setattr(typeahead, "_STUCK_S", 0.05)
    async with opened(data) as pilot:
        app, release = pilot.app, asyncio.Event()
        app.main.query_one("#footer").call_later(release.wait)
        try:
            app.typeahead.add(events.Key("j", "j"))
            await until(lambda: app.typeahead._stuck)
            monkeypatch.setattr(typeahead, "_STUCK_S", 600)
            for key in "jz":
                app.typeahead.add(events.Key(key, key))
            await until(lambda: app.main.tabular)
        finally:
            release.set()


async def test_prose_on_the_main_screen_gives_no_order_and_a_lone_key_does(squad, data, monkeypatch):
    await reach(squad, "gap")
    async with opened(data) as pilot:
        app, taken, began = pilot.app, [], time.monotonic() - 600

        async def take(*ids):
            taken.append(ids[0])

        monkeypatch.setattr(app.main.controls, "take", take)
        monkeypatch.setattr(typeahead, "_LATE_S", 1e6)
        texts = [
            "please stop and ask",
            "Run it",
            "the end",
            "eel",
            "quick one",
            "up",
            "you",
            "The end",
            "I see",
        ]
        # No apply is offered for this run, so that letter does nothing.
        texts += ["Ap", "p", "tt", "q"]
        for number, text in enumerate(texts):
            for place, letter in enumerate(text):
                key = events.Key("space" if letter == " " else letter, letter)
                key.time = began + 20 * number + 0.25 * place
                app.typeahead.add(key)
        await until(lambda: "quit" in taken)
        assert taken == ["run.apply", "run.pause", "theme.next", "theme.next", "quit"]
        await sees(pilot, "No text box is open")
