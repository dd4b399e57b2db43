"""What a workflow becomes, and what is refused before it runs."""

import json
from pathlib import Path

import pytest

from squad_core.model.errors import InvalidInput
from tests.package_server import PackageServer
from tests.runs import answer, attempts, blueprint, brief, folder, leaves, output, run, scripted, step
from tests.sandboxes import confined
from tests.workflows.flows import allow_scripts, card, play, prompt, save, tool

__all__ = ["confined"]

HERE = Path(__file__).parent
CONFIRM = {"id": "ok", "kind": "hitl", "mode": "confirm", "prompt": "Go?"}


def criticised(*retries):
    return [prompt(f"p{n}", critic={"prompt": "Good?", "max_retries": r}) for n, r in enumerate(retries)]


async def test_the_golden_sample_compiles_to_its_pinned_graph_which_runs(squad, data):
    pinned = json.loads((HERE / "golden.compiled.json").read_text())
    compiled = squad.compile_workflow(squad.workflows.read(HERE / "golden.json"), {"topic": "tea"})
    assert compiled.model_dump(mode="json", exclude_unset=True) == pinned
    allow_scripts(data)
    done = await run(squad, pinned, hitl_mode="auto")
    assert (done.status, output(done)) == ("completed", 'A "NOTE".')
    assert "A dry note on tea for all." in brief(done, "note")
    assert squad.history(done.id).state.fields["note"].value == 'A "note".'


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([card(f"c{n}") for n in range(21)], "there are 21"),
        (criticised(4), "'p0': critic.max_retries"),
        (criticised(3, 3, 1), "'p2' brings the critics' retries to 7"),
        ([{"id": "s", "kind": "script", "source": "1", "timeout_s": 1801}], "'s': timeout_s"),
        ([{"id": "s", "kind": "script", "source": "1\nif"}], "'s': s.py, line 2"),
        ([{"id": "s", "kind": "script", "path": "../config.toml"}], "'s': The script .* is outside"),
        ([card("a", "{{ steps.b.output }}"), card("b")], "'a': .* no output of an earlier step"),
        ([card("a", "{{ goal")], "'a': .* not a whole reference"),
        ([card("a"), card("a")], "Two steps"),
        ([{"id": "a", "kind": "crad"}], "'a' has the unknown kind"),
        ([tool("a", "read_fil")], "'a': .* Did you mean 'read_file'"),
        ([tool("a", "run_workflow")], "'a': There is no tool"),
        ([tool("a", "read_file")], "'a': args: path"),
        ([prompt("a", role="nobody")], "'a': There is no role"),
        ([{"id": "a", "kind": "artifact", "path": "../x", "content": ""}], "'a': .* inside"),
        ([{"id": "a", "kind": "artifact", "path": "Gaps.json", "content": ""}], "'a': .* meaning"),
        ([CONFIRM | {"default": "approve"}], "'ok': .* only a person"),
    ],
)
async def test_an_invalid_workflow_is_refused_with_its_step_and_cause(squad, data, steps, cause):
    save(data, *steps)
    with pytest.raises(InvalidInput, match=cause):
        await play(squad)
    assert ("flow.json" in squad.workflows.list().problems[0], squad.run_ids()) == (True, [])


@pytest.mark.parametrize(
    "steps",
    [
        [card(f"c{n}") for n in range(20)],
        criticised(3, 3),
        [{"id": "s", "kind": "script", "source": "1", "timeout_s": 1800}],
    ],
)
def test_a_workflow_at_its_limits_compiles(squad, data, steps):
    save(data, *steps)
    assert len(squad.compile_workflow("flow").steps) == len(steps)


@pytest.mark.parametrize(("verdict", "tries"), [('{"score": 0.7}', 1), ('{"score": 0.6}', 2)])
async def test_a_critic_gets_one_retry(squad, data, verdict, tries):
    written = prompt("p", role="worker", critic={"prompt": "Good?", "role": "judge"})
    save(data, written, roles=[scripted("worker"), scripted("judge", verdict)])
    result = await play(squad)
    assert attempts(result) == {"p": tries}
    assert [gate.kind for gate in result.pending] == ["quality_review"] * (tries - 1)


async def test_substituted_text_is_never_evaluated_again_nor_cut_short(squad, data):
    text = "{{ goal }} " * 30_000
    file = {"id": "b", "kind": "artifact", "path": "x.md", "content": "{{ steps.a.output }}"}
    save(data, card("a", content="{{ inputs.x }}"), file, inputs={"x": {}})
    assert (folder(await play(squad, {"x": text}), "b") / "x.md").read_text() == text


async def test_a_shell_step_asks_first_and_takes_values_as_text(squad, data):
    command = """# Don't split.
    printf '[%s]' {{ inputs.x }} "it's {{ inputs.x }}" "$(echo {{ inputs.x }})\""""
    save(data, tool("t", "shell", command=command), inputs={"x": {}})
    waiting = await play(squad, {"x": "';$(id)  *"})
    assert output(await answer(squad, waiting, choice="once")) == "[';$(id)  *][it's ';$(id)  *][';$(id)  *]"
    refused = await answer(squad, await play(squad, {"x": "1"}), choice="reject")
    assert (refused.status, "Permission was refused" in refused.reason) == ("failed", True)


async def test_a_shell_step_runs_again_once_its_host_is_allowed(squad, data, confined):
    with PackageServer() as server:
        save(data, tool("t", "shell", command=f"touch begun; curl -sSf http://{server.by_address}/hello"))
        waiting = await answer(squad, await play(squad), choice="once")
        assert (waiting.pending[0].context.hosts, server.connections) == ((server.by_address,), 0)
        assert output(await answer(squad, waiting, choice="once")) == "hello"
        waiting = await answer(squad, await play(squad), choice="once")
        assert (await answer(squad, waiting, choice="reject")).status == "failed"


async def test_a_reference_in_single_quotes_is_refused(squad, data):
    save(data, tool("t", "shell", command="echo 'for {{ goal }}'"))
    with pytest.raises(InvalidInput, match=r"Step 't': .* single quotes"):
        await play(squad)


async def test_a_tool_step_gets_a_long_file_whole(squad, data):
    file = {"id": "a", "kind": "artifact", "path": "long", "content": "line\n" * 100_000}
    save(data, file, tool("t", "read_file", path="inputs/a/long"))
    assert output(await play(squad)) == file["content"]


async def test_a_tool_step_queries_a_table_that_an_earlier_step_made(squad, data):
    file = {"id": "a", "kind": "artifact", "path": "costs.csv", "content": "cost\n0.1\n0.2\n"}
    save(data, file, tool("t", "query_data", sql="SELECT sum(cost) FROM costs"))
    assert output(await play(squad)).endswith("| 0.3 |")


async def test_a_tool_step_has_its_roles_scope(squad, data):
    squad.add_role({"key": "reader", "tool_profile": "read"})
    save(data, tool("t", "write_file", path="x", content="") | {"role": "reader"})
    assert "may not write" in (await play(squad)).reason


async def test_a_registered_role_never_takes_a_confirmation(squad, data):
    squad.add_role(scripted("workflow"))
    save(data, CONFIRM)
    assert [gate.kind for gate in (await play(squad)).pending] == ["confirmation"]


@pytest.mark.parametrize(
    "change",
    [{"skip": ["ok"]}, {"add": [step("x", "workflow", action={"kind": "card", "title": [], "content": []})]}],
)
async def test_an_evaluator_neither_adds_an_action_nor_skips_a_confirmation(squad, data, change):
    squad.add_role(scripted("judge", leaves(adjustment=change)))
    save(data, card("a"), CONFIRM)
    waiting = await play(squad, evaluator_role="judge", adjustment_approval="never")
    assert (list(attempts(waiting)), waiting.pending[0].kind) == (["a", "ok"], "confirmation")


async def test_an_action_on_another_backend_is_refused(squad):
    with pytest.raises(InvalidInput, match="needs the backend workflow"):
        await run(squad, blueprint([step("a", action={"kind": "card", "title": [], "content": []})]))


@pytest.mark.parametrize("entry", ["squad", "direct", "auto"])
async def test_a_goal_selects_a_workflow_which_asks_for_what_it_lacks(squad, data, entry):
    save(data, card("a", "{{ goal }}: {{ inputs.x }}"), intents=["周报"], inputs={"x": {}})
    waiting = await squad.wait(await squad.start("写周报", entry=entry))
    assert output(await answer(squad, waiting, answer="好")) == "写周报: 好"
    with pytest.raises(InvalidInput, match="needs a value for: x"):
        await play(squad)
