"""Each starter, and a workflow, from the form to the end of its run."""

import json
from pathlib import Path

import pytest

from squad_core.model.steps import Check
from squad_core.model.text import Language, language_of
from squad_tui.console import starters
from squad_tui.console.dialogs.editing.steps import check_form
from squad_tui.console.dialogs.fields import field_of
from squad_tui.console.screens.starting.new_run import NewRunForm
from tests.console.dialogs.test_outside_text import BAD, SHOWN
from tests.model_server import calls
from tests.repositories import BUGGY, FIXED, commit, git, repository
from tests.runs import until
from tests.sandboxes import confined  # noqa: F401

PYTEST = "python3 -m pytest"


async def begin(seat, name):
    started = await seat.push(NewRunForm(seat.app.link))
    await until(lambda: all(each.node is not seat.app.screen for each in seat.app.workers))
    await seat.press("ctrl+t", *name, "enter")
    return started


async def finish(seat, started):
    await seat.press("ctrl+s")
    await until(lambda: started)
    done = await seat.app.link.call(lambda squad: squad.wait(started[0]))
    assert done.status == "completed", done.reason
    return done


async def test_a_report_reads_its_materials_and_speaks_the_goals_language(seated, model, tmp_path):
    (tmp_path / "prices.md").write_text("Seats cost $12.")
    server = model(
        ["笔记", "初稿", "定稿", "加上脚注。", report := "定稿[^1]\n\n[^1]: prices.md：“cost $12”"]
    )
    async with seated() as seat:
        started = await begin(seat, "Rep")
        await until(lambda: seat.app.focused.id == "goal")
        await seat.write(goal="调研定价")
        await seat.press("ctrl+s")
        await seat.sees("Name the files")
        await seat.paste(str(tmp_path / "prices.md"))
        done = await finish(seat, started)
        assert Path(done.deliverable).read_text().strip() == report
        assert "The report cites nothing" in server.requests[-1].text
        assert all(text in server.requests[0].text for text in ("prices.md", "亲自阅读资料"))
        assert all("make_chart" in str(each.body["tools"]) for each in server.requests[1:3])
        assert seat.squad.roles.list().items == seat.squad.blueprints.list().items == ()


async def test_a_review_verifies_what_it_finds_in_the_range(seated, model, tmp_path):
    project = repository(tmp_path / "repo")
    git(project, "switch", "-c", "work")
    commit(project, {"more.py": "half = 1 / 0\n"})
    finding = json.dumps([{"location": "more.py:1", "issue": "Divides by zero", "severity": "high"}])
    server = model(lambda request: "VERDICT: PASS" if "The finding to verify" in request.text else finding)
    async with seated() as seat:
        started = await begin(seat, "Rev")
        await seat.write(project=str(project), diff="~9")
        await seat.press("ctrl+s")
        await until(lambda: field_of(seat.app.screen.query_one("#diff")).complaining)
        await seat.sees("'HEAD~9'")
        await seat.press("backspace", "backspace")
        done = await finish(seat, started)
        assert "Divides by zero" in Path(done.deliverable).read_text()
        assert "+half = 1 / 0" in server.requests[0].text


@pytest.mark.usefixtures("confined")
async def test_a_fix_runs_the_real_tests_on_the_copy_with_the_rights_shown(seated, model, tmp_path):
    project = repository(tmp_path / "repo")
    edit = {"path": "calc.py", "old_str": "a - b", "new_str": "a + b"}
    server = model([calls(("shell", {"command": PYTEST})), calls(("edit_file", edit)), "Fixed."])
    async with seated() as seat:
        seat.squad.add_role({"key": "fixer", "backend": "stub"})
        started = await begin(seat, "Fix")
        await seat.sees("Fixer", "shell without asking, sandboxed")
        await seat.write(project=str(project))
        await seat.sees(PYTEST)
        done = await finish(seat, started)
        assert PYTEST in server.requests[0].text
        assert "1 failed" in server.requests[1].results[0]
        assert f"`{PYTEST}` exits 0" in [each.name for each in seat.squad.manifest(done.id).quality.checks]
        assert (project / "calc.py").read_text() == BUGGY
        assert starters.key_of((await seat.squad.request_of(done.id)).blueprint) == "fix"
        seat.squad.apply(done.id)
        assert (project / "calc.py").read_text() == FIXED


@pytest.mark.usefixtures("confined")
async def test_a_fix_asks_for_the_test_command_that_it_cannot_find_and_remembers_it(seated, model, tmp_path):
    project = repository(tmp_path / "repo", {"README.md": ""})
    model(["Nothing to fix."])
    async with seated() as seat:
        started = await begin(seat, "Fix")
        await seat.write(project=str(project))
        await seat.press("ctrl+s")
        await seat.sees("No tests were found")
        await seat.paste("test -e README.md")
        await finish(seat, started)
        await begin(seat, "Fix")
        await seat.write(project=str(project))
        await seat.sees("test -e README.md")


async def test_what_is_typed_after_the_list_of_starters_closes_goes_into_the_goal(seated):
    async with seated() as seat:
        await begin(seat, "Rep")
        for keys in ([], ["ctrl+t", "enter"], ["ctrl+t", "escape"], ["ctrl+t", "up", "enter"]):
            await seat.press(*keys, "a", "b")
        assert seat.app.screen.query_one("#goal").text == "ab" * 4


def test_without_a_sandbox_the_fixer_asks():
    assert [role.bash_permission for role in starters.starter("fix").cast([], False).roles] == ["ask"]


@pytest.mark.parametrize("key", starters.KEYS)
@pytest.mark.parametrize("language", Language)
def test_every_instruction_is_in_both_languages(key, language):
    plan = starters.starter(key, language).blueprint
    texts = [*(role.instructions for role in plan.roles), *(step.task for step in plan.steps)]
    assert set(map(language_of, texts)) == {language}


async def test_a_workflow_starts_with_its_inputs(seated, data):
    inputs = {"who": {"description": BAD}, "tone": {"options": ["warm", "dry"], "default": "dry"}}
    card = {"id": "say", "kind": "card", "title": "Hello", "content": "{{inputs.who}} {{inputs.tone}}"}
    (data / "workflows.d").mkdir(parents=True)
    (data / "workflows.d/greet.json").write_text(
        json.dumps({"key": "greet", "inputs": inputs, "steps": [card]})
    )
    async with seated() as seat:
        started = await begin(seat, "gre")
        await seat.sees(SHOWN)
        await seat.press("ctrl+s")
        await seat.sees("This input is required")
        await seat.press("ctrl+t", "enter", *"all")
        assert [each.text for each in (await finish(seat, started)).cards] == ["all dry"]


async def test_a_goal_of_ones_own_can_have_its_citations_checked(seated):
    async with seated() as seat:
        seat.squad.add_role({"key": "worker", "backend": "stub"})
        started = await seat.push(NewRunForm(seat.app.link))
        await seat.write(goal="Study prices")
        await seat.press("ctrl+g")
        await seat.focus("citations")
        await seat.press("enter", *"Che", "enter", "ctrl+s")
        await until(lambda: started)
        assert [each.citations for each in seat.squad.state(started[0]).options.checks] == [True]


async def test_the_editor_of_checks_offers_citations(seated):
    async with seated() as seat:
        made = await seat.push(check_form(list, None))
        await seat.focus("citations")
        await seat.press("enter", *"Yes", "enter", "ctrl+s")
        await until(lambda: made)
        assert made == [Check(citations=True)]
