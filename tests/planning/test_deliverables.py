"""With the built-in team and no blueprint, each step is told what leads to a result that can be sent on."""

import pytest

from squad_core.model.text import Language
from tests.repositories import repository
from tests.runs import answer, blueprint, brief, folder, output, statuses, step


@pytest.fixture
def run(squad):
    async def start(goal, **options):
        squad.add_built_in_team(Language.EN)
        return await squad.wait(await squad.start(goal, backend="stub", **options))

    return start


def instructions(result, name):
    return (folder(result, name) / "AGENTS.md").read_text()


@pytest.mark.parametrize("options", [{"entry": "direct"}, {"topology": "loop"}, {"topology": "group_chat"}])
async def test_the_planner_who_only_scopes_never_gets_the_work(run, options):
    done = await run("Plan a two-day offsite", **options)
    assert done.status == "completed"
    assert "planner" not in {each.role for each in done.steps}


async def test_the_last_reviewer_sees_the_evidence_and_alone_is_told_that_its_text_is_sent_on(run):
    done = await run("Write a notice of the price rise", topology="sequential")
    assert "Output of step work" in brief(done, "review")
    assert [each for each in statuses(done) if "sent on as it is" in brief(done, each)] == ["review"]
    assert "in the form that it asks for" in instructions(done, "write")


async def test_parallel_parts_are_joined_into_one_result(run):
    done = await run("Compare three databases", topology="parallel")
    assert [(each.id, each.role) for each in done.steps] == [
        ("part-1", "researcher"),
        ("part-2", "reviewer"),
        ("join", "writer"),
    ]
    assert all(f"Output of step part-{n}" in brief(done, "join") for n in (1, 2))
    assert "## Part 1" not in output(done)


async def test_a_router_is_told_to_route_and_its_review_gives_findings(squad, run):
    squad.add_role({"key": "router", "backend": "scripted", "replies": [{"output": "review"}]})
    assert "your verdict and your findings" in brief(
        await run("Check this slogan", topology="router"), "review"
    )
    squad.roles.remove("router")
    done = await run("看看这句宣传语", topology="router")
    assert "not translated" in brief(done, "route") and "Write in Chinese" not in brief(done, "route")
    told = instructions(done, "route")
    assert told.startswith("# 分派员") and "scope" not in told


async def test_a_loop_drafts_before_it_checks(run):
    told = brief(await run("Write 60 words", topology="loop"), "refine")
    assert "write a first draft, and leave the field unset" in told


async def test_a_leader_has_a_leaders_instructions(run):
    told = instructions(await run("Find out why sales fell", topology="leader"), "lead-1")
    assert told.startswith("# Leader") and "You answer for the result" in told and "scope" not in told


async def test_with_no_role_the_gate_offers_the_built_in_team_with_an_engineer_for_a_project(squad, tmp_path):
    project = repository(tmp_path / "project", {"a.py": "x = 1\n"})
    waiting = await squad.wait(await squad.start("Fix the bug", backend="stub", project=project))
    (gate,) = waiting.pending
    assert "built-in team" in gate.question and "role add" not in gate.question
    assert "Engineer" in [role.name for role in gate.context.minimal]
    done = await answer(squad, waiting, choice="minimal")
    assert [each.role for each in done.steps] == ["planner", "engineer", "writer", "reviewer"]
    elsewhere = await squad.wait(await squad.start("Fix my essay", backend="stub", topology="group_chat"))
    assert "engineer" not in {each.role for each in elsewhere.steps}


async def test_an_engineer_that_is_derived_for_a_project_is_not_told_to_cite(run, tmp_path):
    waiting = await run("Fix the bug", project=repository(tmp_path / "project", {"a.py": "x = 1\n"}))
    (engineer,) = waiting.pending[0].context.derived
    assert engineer.instructions.startswith("Read the code") and "materials" not in engineer.instructions


async def test_a_role_that_asks_for_permission_goes_by_its_name(squad):
    role = {
        "key": "ops",
        "name": "On call",
        "backend": "command",
        "command": ["true"],
        "bash_permission": "ask",
    }
    (gate,) = (
        await squad.wait(await squad.start("Go", blueprint=blueprint([step("a", "ops")], role)))
    ).pending
    assert gate.terms().question.startswith("On call wants") and gate.question.startswith("On call wants")
    assert gate.context.role == "ops"
