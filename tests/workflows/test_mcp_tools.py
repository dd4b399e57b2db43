"""A role's MCP tools, from a tool step and from a script."""

from tests.backends.agent.test_mcp import http  # noqa: F401
from tests.runs import answer, output
from tests.workflows.flows import allow_scripts, play, save, tool


async def test_each_call_needs_permission_and_none_is_repeated(squad, data, tmp_path, http):  # noqa: F811
    squad.add_role({"key": "clerk", "mcp_servers": {"notes": http}})
    source = "[outputs['t'], wf.tool('notes__note', text='two'), wf.ask('?')]"
    allow_scripts(data)
    save(
        data,
        tool("t", "notes__note", text="{{ inputs.x }}") | {"role": "clerk"},
        {"id": "s", "kind": "script", "source": source, "role": "clerk"},
        inputs={"x": {}},
    )
    waiting = await play(squad, {"x": "一"})
    assert waiting.pending[0].context.command == 'mcp notes note {"text": "一"}'
    assert not (tmp_path / "notes").exists()
    done = await answer(squad, await answer(squad, waiting, choice="approve"), answer="three")
    assert output(done) == '["Kept 一.", "Kept two.", "three"]'
    assert (tmp_path / "notes").read_text() == "一\ntwo\n"
