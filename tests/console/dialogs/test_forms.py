"""The new-run form, connecting a model, the welcome and the two general dialogs."""

import gc

import pytest
from textual.screen import Screen

from squad_core.model.errors import InvalidInput
from squad_tui.console.dialogs.amounts import BUDGETS
from squad_tui.console.dialogs.fields import PathsBox, completion
from squad_tui.console.dialogs.prompt import Confirm, Prompt
from squad_tui.console.screens.first_start import FirstStart
from squad_tui.console.screens.starting.new_run import NewRunForm
from tests.console.harness import screen_text
from tests.runs import blueprint, step, until

TOKENS, COST, DEADLINE = BUDGETS


async def fill(seat, **values):
    for name, value in values.items():
        seat.app.screen.query_one(f"#{name}").value = value
        await seat.pilot.pause()


async def test_a_run_starts_with_what_the_form_says(squad, seated, tmp_path):
    squad.add_blueprint(blueprint([step("only")], name="[/x]\x1b Job"))
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/notes.md").write_text("Seats cost $12.")
    (tmp_path / "papers/[b]logo.png").write_bytes(b"\x89PNG\0\0\0")
    async with seated() as seat:
        started = await seat.push(NewRunForm(seat.app.link))
        await seat.paste("调研定价\r\nin one page")
        await seat.press("tab")
        await seat.paste(f"{tmp_path}/pap")
        await until(lambda: seat.app.focused.suggestion == "ers/")
        await seat.press("tab")
        await seat.sees("1 of 2 files can be read", "[b]logo.png")
        await seat.press("ctrl+g", "enter", "down", "enter")
        await seat.sees("[/x]␛ Job")
        await seat.press(*["tab"] * 4, "enter", *"Unat", "enter")
        await fill(seat, max_tokens="200k", max_cost="$2.50", deadline_s="2h")
        await seat.press("ctrl+g")
        await seat.sees("It follows the blueprint", "it never waits for you")
        await seat.press("ctrl+s", "ctrl+s")
        await until(lambda: started)
        assert squad.run_ids() == started
        state = squad.history(started[0]).state
        options = state.options
        assert (state.goal, state.created.blueprint.key) == ("调研定价\nin one page", "job")
        assert (options.max_tokens, options.max_cost, options.deadline_s) == (200_000, 2.5, 7200)
        assert (options.hitl_mode, len(state.created.materials)) == ("auto", 2)


async def test_each_mistake_is_named_at_its_field_and_nothing_typed_is_lost(squad, seated, data, tmp_path):
    squad.add_role({"key": "writer", "keywords": "write"})
    (data / "roles.d/broken.json").write_text("{")
    async with seated(size=(120, 40)) as seat:
        await seat.push(NewRunForm(seat.app.link))
        await seat.sees("broken.json", "No model is connected")
        await seat.press("ctrl+s")
        await seat.sees("Write a goal first")
        await seat.paste("Write it")
        await fill(seat, deadline_s="30")
        await seat.press("ctrl+s")
        await seat.sees("such as 30m")
        assert seat.app.focused.id == "deadline_s"
        await fill(seat, deadline_s="")
        await seat.press("ctrl+s")
        await seat.sees("This run needs a model")
        await seat.press("enter")
        await seat.sees("Connect a model")
        await seat.press("escape")
        await fill(seat, backend="stub")
        seat.app.screen.query_one("#materials").text = str(tmp_path / "gone")
        await seat.press("ctrl+s")
        await until(lambda: seat.app.focused.id == "materials")
        await seat.sees("Check the path")
        await seat.press("escape")
        await seat.push(NewRunForm(seat.app.link))
        await seat.sees("Write it")
        assert squad.run_ids() == []


async def test_the_form_says_which_blueprint_matches_and_who_works_with_which_rights(squad, seated):
    squad.add_blueprint(blueprint([step("only")], name="Pricing study", keywords=["pricing"]))
    squad.add_role({"key": "analyst", "name": "Data analyst", "backend": "stub", "bash_permission": "ask"})
    squad.add_role({"key": "scout", "backend": "stub", "tool_profile": "read"})
    async with seated() as seat:
        started = await seat.push(NewRunForm(seat.app.link))
        await seat.paste("Our pricing")
        await seat.sees("matches the blueprint “Pricing study”", "1 step", "worker")
        assert "Teamwork" not in screen_text(seat.app) and "more line" not in screen_text(seat.app)
        await seat.press("backspace", "backspace", "backspace", "ctrl+g", "space", "ctrl+g")
        await seat.sees("Set: Who works", "Data analyst", "shell if you allow it, not sandboxed")
        assert "scout" not in screen_text(seat.app)
        await seat.press("ctrl+s")
        await until(lambda: started)
    assert list(squad.state(started[0]).roles) == ["analyst"]


async def test_a_key_opens_an_earlier_runs_form_and_starts_what_it_shows(squad, seated, tmp_path):
    (tmp_path / "a.md").write_text("March")
    checks = [{"contains": "by"}, {"command": ["sh", "-c", "true"]}]
    options = {
        "max_steps": 7,
        "max_tokens": 200_000,
        "deadline_s": 600,
        "hitl_mode": "auto",
        "checks": checks,
    }
    plan = blueprint([step("only")], key="report")
    first = await squad.wait(
        await squad.start("Sum up", blueprint=plan, materials=[tmp_path / "a.md"], **options)
    )
    async with seated() as seat:
        await seat.press("ctrl+n")
        await seat.sees("Run again", "The same plan", "1 of 1 file", "200k tokens")
        await seat.press(*" it", "ctrl+g")
        await seat.sees("max_steps = 7", "600s")
        await seat.press("ctrl+s")
        await until(lambda: not isinstance(seat.app.screen, NewRunForm))
    (new,) = (squad.state(each) for each in squad.run_ids() if each != first.id)
    old = squad.state(first.id)
    assert (new.goal, new.materials, new.plan.steps) == ("Sum up it", old.materials, old.plan.steps)
    assert new.options.but(checks=()) == old.options.but(checks=())
    assert set(new.options.checks) == set(old.options.checks)


async def test_the_form_names_every_endpoint_that_gets_the_materials(squad, seated):
    squad.save_setting(("providers", "near"), {"base_url": "http://me:pw@127.0.0.1:1/v1", "model": "small"})
    squad.save_setting(("providers", "far"), {"base_url": "http://127.0.0.1:2/v1"})
    squad.add_role({"key": "writer", "model": "far/big"})
    async with seated(size=(120, 36)) as seat:
        await seat.push(NewRunForm(seat.app.link))
        await seat.sees("small at 127.0.0.1:1", "big at 127.0.0.1:2")


@pytest.mark.parametrize(
    ("amount", "typed", "value"),
    [(TOKENS, "1,500", 1500), (TOKENS, "1.5M", 1_500_000), (COST, " $0.5", 0.5), (DEADLINE, "90 min", 5400)],
)
def test_budgets_are_read_as_people_type_them(amount, typed, value):
    assert amount.read(typed) == value


@pytest.mark.parametrize("typed", ["2,50", "0 euros", "-1", "nan", "1e9", "5 euros"])
def test_an_unclear_budget_is_refused(typed):
    with pytest.raises(InvalidInput, match="such as"):
        COST.read(typed)


def test_only_a_plain_zero_lifts_a_budget():
    assert (TOKENS.read("0"), COST.read("$0")) == (0, 0)
    for amount, typed in (TOKENS, "0.4"), (DEADLINE, "0s"):
        with pytest.raises(InvalidInput):
            amount.read(typed)


async def test_the_form_shows_the_budget_that_holds_and_zero_lifts_it(squad, seated):
    squad.add_role({"key": "writer", "backend": "stub"})
    async with seated() as seat:
        await seat.push(NewRunForm(seat.app.link))
        await seat.sees("Up to $20, or 10M tokens where the price is unknown.")
        await seat.press("escape")
        squad.save_setting(("options", "max_cost"), 5)
        started = await seat.push(NewRunForm(seat.app.link))
        await seat.sees("Up to $5.00")
        await seat.press(*"Go", "ctrl+g")
        await seat.write(max_cost="0")
        await seat.sees("No limit on tokens or cost")
        await seat.press("ctrl+s")
        await until(lambda: started)
    assert squad.history(started[0]).state.options.max_cost == 0


async def test_a_burst_of_edits_to_a_path_leaves_no_coroutine_unawaited(seated, recwarn):
    async with seated() as seat:
        await seat.push(NewRunForm(seat.app.link))
        box = seat.app.screen.query(PathsBox).first()
        for _ in range(3):
            box.on_text_area_selection_changed()
        await until(lambda: all(each.is_finished for each in box.workers if each.node is box))
    gc.collect()
    assert not [each for each in recwarn if "never awaited" in str(each.message)]


def test_a_path_that_exists_or_cannot_has_no_completion(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "ab").touch()
    assert [completion(f"{tmp_path}/{rest}") for rest in ("a", "", "z", "no/a", "\0/a")] == [""] * 5


async def test_the_welcome_offers_three_ways_and_notices_a_new_model(squad, seated):
    chosen = []

    class Host(Screen):
        def compose(self):
            yield FirstStart(self.app.link)

        def on_first_start_chosen(self, event):
            event.stop()
            chosen.append(event.choice)

    async with seated() as seat:
        await seat.push(Host())
        await seat.sees("No model is connected")
        await seat.press("enter", "down", "enter")
        await seat.pilot.click("#way-run")
        await until(lambda: len(chosen) == 3)
        assert chosen == ["demo", "connect", "run"]
        await seat.push(Confirm("Any", "dialog", "Go"))
        squad.save_setting(("providers", "own"), {"base_url": "http://127.0.0.1:1/v1", "model": "small"})
        await seat.press("escape")
        await seat.sees("small at 127.0.0.1:1")


@pytest.mark.parametrize(
    ("dialog", "keys", "result"),
    [
        (lambda: Prompt("Steer", "Say it."), ["ctrl+s", "a", "enter", "b", "ctrl+s"], "a\nb"),
        (lambda: Prompt("Steer", "Say it."), ["a", "escape"], None),
        (lambda: Confirm("Delete?", "For good.", "Delete"), ["enter", "y", "space", "escape"], False),
        (lambda: Confirm("Delete?", "For good.", "Delete"), ["down", "enter"], True),
    ],
)
async def test_the_general_dialogs_return_what_was_meant(seated, dialog, keys, result):
    async with seated() as seat:
        results = await seat.push(dialog())
        await seat.press(*keys)
        await until(lambda: results)
        assert results == [result]
