"""What the model planner takes as a plan."""

import json

from squad_core import Squad


async def test_null_is_a_field_that_was_left_out(data, model):
    step = {"id": "a", "role": "analyst", "task": "Look.", "title": None, "high_risk": None}
    checks = [{"contains": None, "command": ["true"]}]
    model([json.dumps({"steps": [step], "checks": checks, "risks": None, "question": None})])
    async with Squad(data) as squad:
        squad.add_role({"key": "analyst", "backend": "stub"})
        (gate,) = (await squad.wait(await squad.start("Study prices", planner="llm"))).pending
    assert ([each.id for each in gate.context.steps], gate.context.checks[0].command) == (["a"], ("true",))


async def test_a_check_given_as_one_line_runs_in_a_shell(data, model):
    checks = [{"command": ["test -s output.md"]}, {"command": "test -s output.md"}]
    model([json.dumps({"steps": [{"id": "a", "role": "analyst", "task": "Look."}], "checks": checks})])
    async with Squad(data) as squad:
        squad.add_role({"key": "analyst", "backend": "stub"})
        (gate,) = (await squad.wait(await squad.start("Study prices", planner="llm"))).pending
    assert {each.command for each in gate.context.checks} == {("sh", "-c", "test -s output.md")}


async def test_a_plan_may_ask_for_its_citations_to_be_checked(data, model):
    checks = [{"contains": "Sources", "citations": True}, {"contains": "Price", "citations": False}]
    model([json.dumps({"steps": [{"id": "a", "role": "analyst", "task": "Look."}], "checks": checks})])
    async with Squad(data) as squad:
        squad.add_role({"key": "analyst", "backend": "stub"})
        (gate,) = (await squad.wait(await squad.start("Study prices", planner="llm"))).pending
    assert [each.contains or each.citations for each in gate.context.checks] == ["Sources", "Price", True]


async def test_the_planner_is_told_the_topology_that_was_chosen(data, model):
    server = model([json.dumps({"steps": [{"id": "a", "role": "analyst", "task": "Look."}]})])
    async with Squad(data) as squad:
        squad.add_role({"key": "analyst", "backend": "stub"})
        await squad.wait(await squad.start("Study prices", planner="llm", topology="parallel"))
    assert "Independent steps, all at once." in server.requests[0].text
