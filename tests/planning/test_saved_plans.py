"""A saved plan is fitted to the next goal and files, and a plan's review says what may not work."""

import json

import pytest

from squad_core import Squad
from squad_core.model.plans import Means, Plan
from squad_core.model.roles import Role
from squad_core.model.steps import Step
from squad_core.planning.feasibility import obstacles
from tests.runs import answer, blueprint, brief, step


def week(tmp_path, *names):
    for name in names:
        (tmp_path / name).write_text("a,b\n1,2\n")
    return [tmp_path / name for name in names]


def save(squad, run):
    squad.add_blueprint(squad.plan_as_blueprint(run, "weekly").but(keywords=("weekly",)))


async def test_a_models_plan_is_reworded_for_the_new_goal_and_keeps_its_approvals(data, model, tmp_path):
    old = step("read", "a", title="Week 41", task="Read sales-41.csv.", requires_approval=True)
    new = {"steps": [{"id": "read", "title": "Week 42"}], "texts": [{"old": "41", "new": "42"}]}
    server = model([json.dumps({"steps": [old], "checks": [{"contains": "41"}]}), json.dumps(new)])
    async with Squad(data) as squad:
        squad.add_role({"key": "a", "backend": "stub"})
        first = await squad.start("Weekly report 41", planner="llm", materials=week(tmp_path, "sales-41.csv"))
        await answer(squad, await squad.wait(first), choice="confirm")
        save(squad, first)
        second = await squad.start("Weekly report 42", materials=week(tmp_path, "sales-42.csv"))
        (gate,) = (await squad.wait(second)).pending
    (read,), context = gate.context.steps, gate.context
    assert (gate.kind, context.blueprint, context.fitted) == ("spec_review", "weekly", True)
    assert (read.title, read.task, read.requires_approval) == ("Week 42", "Read sales-42.csv.", True)
    assert ([each.contains for each in context.checks], context.obstacles) == (["42"], ())
    assert "Weekly report 41" in server.requests[1].text and "Weekly report 42" in server.requests[1].text


async def test_with_no_model_files_are_paired_and_one_that_is_absent_is_flagged(squad, tmp_path):
    plan = blueprint([step("read", title="Read", task="读取销售41.csv和notes.txt。")])
    first = await squad.start(
        "Weekly 41", blueprint=plan, materials=week(tmp_path, "销售41.csv", "notes.txt")
    )
    await squad.wait(first)
    save(squad, first)
    waiting = await squad.wait(await squad.start("Weekly 42", materials=week(tmp_path, "销售42.csv")))
    assert waiting.pending[0].context.obstacles == (
        "“Read” reads notes.txt, which is not among the materials.",
    )
    assert "读取销售42.csv" in brief(await answer(squad, waiting, choice="confirm"), "read")


@pytest.mark.parametrize(
    ("task", "role", "flag"),
    [
        ("Search the web for rivals' prices", {}, "searches the web"),
        ("联网搜索竞品价格", {}, "searches the web"),
        ("Make report.docx", {}, "makes a file"),
        ("生成 Word 文档", {}, "makes a file"),
        ("Run the unit tests", {}, "runs commands"),
        ("Fix the parser", {"tool_profile": "read"}, "may only read"),
        ("Open https://example.com/prices", {"web_permission": "deny"}, "fetches a web page"),
        ("Read materials/old.csv", {}, "not among the materials"),
        ("Run the unit tests, and make report.docx", {"bash_permission": "ask"}, ""),
        ("Write a summary of report.pdf. Do not search the web.", {}, ""),
    ],
)
def test_a_step_that_its_role_cannot_do_is_flagged(task, role, flag):
    plan = Plan(steps=(Step(id="a", role="r", title="A", task=task),), roles=(Role(key="r", **role),))
    assert [flag in each for each in obstacles(plan, Means(project=True))] == [True] * bool(flag)
