"""The `run_workflow` tool of the direct entry."""

import pytest

from squad_core import Squad
from tests.model_server import calls
from tests.runs import answer, attempts, blueprint, output, run, step
from tests.workflows.flows import allow_scripts, card, prompt, save, tool


@pytest.fixture
async def direct(model, data):
    """Runs an agent that makes one call and hands back its result."""
    given = {}

    def reply(request):
        if "run_workflow" not in str(request.body.get("tools")):
            return "no such tool"
        return request.results[-1] if request.results else calls(("run_workflow", given))

    model(reply)
    async with Squad(data) as squad:
        squad.add_role({"key": "agent"})

        async def start(**arguments):
            given.update(arguments)
            return await squad.wait(await squad.start("Go", entry="direct"))

        start.squad = squad
        yield start


async def test_a_named_workflow_runs_unasked_and_its_agents_lack_the_tool(direct, data):
    save(data, prompt("p"), card("c", "{{ inputs.x }}: {{ steps.p.output }}"), inputs={"x": {}})
    assert output(await direct(name="flow", inputs={"x": "Hi"})).endswith("Hi: no such tool")


async def test_no_squad_role_has_it(direct):
    assert output(await run(direct.squad, blueprint([step("s", "agent")]))) == "no such tool"


async def test_a_named_workflow_with_more_rights_is_confirmed(direct, data):
    save(data, tool("t", "shell", command="true"))
    assert "more rights" in (await direct(name="flow")).pending[0].question


async def test_eight_written_steps_are_shown_and_confirmed_first(direct):
    waiting = await direct(steps=[card(f"c{n}", f"Card {n}") for n in range(8)])
    assert ("Card 7" in waiting.pending[0].context.detail, list(attempts(waiting))) == (True, ["do"])
    assert output(await answer(direct.squad, waiting, choice="approve")).endswith("Card 7")


async def test_a_written_script_is_shown_whole_and_confirmed_first(direct, data):
    allow_scripts(data)
    waiting = await direct(script="x = 6\nx * 7")
    assert waiting.pending[0].context.detail == "x = 6\nx * 7"
    assert output(await answer(direct.squad, waiting, choice="approve")).endswith("42")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"steps": [card(f"c{n}") for n in range(9)]}, "limit of 8"),
        ({"steps": [{"id": "s", "kind": "script", "source": "1"}]}, "cannot hold a script"),
        ({"steps": [prompt("p", backend="stub")]}, "names a role or a backend"),
        ({"steps": [tool("t", "shell", command="ls")]}, "cannot use the shell"),
        ({"script": "1"}, "scripts are off"),
    ],
)
async def test_what_a_model_may_not_write_is_refused_to_it(direct, arguments, cause):
    assert cause in output(await direct(**arguments))
