"""A command that is given from inside a step takes nothing from the operator."""

from pathlib import Path

import pytest

from squad_core.model.errors import Forbidden
from tests.runs import blueprint, scripted, step

EXAMPLE = Path(__file__).parents[2] / "examples/plugins/example"


@pytest.mark.parametrize(
    "command",
    [
        "role rm worker",
        "role derive worker other",
        "blueprint rm job",
        "blueprint save 2 copy",
        "plugin rm example",
        "runs rm 2",
        "eval tasks.jsonl --task-key job --fresh",
    ],
)
def test_it_is_refused_and_changes_no_file(cli, job, save, data, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    Path("tasks.jsonl").write_text('{"goal": "Work", "checks": [{"contains": "by"}]}')
    assert cli("role", "add", "-f", save(scripted("worker"))).code == cli("plugin", "add", EXAMPLE).code == 0
    job(blueprint([step("a")]))
    assert cli("eval", "tasks.jsonl", "--task-key", "job").code == 0
    words = [min(data.glob("runs/2*")).name if word == "2" else word for word in command.split()]
    before = {path: path.read_bytes() for path in data.rglob("*.json")}
    monkeypatch.setenv("AGENT_SQUAD_STEP", "a")
    result = cli(*words)
    assert (result.code, "Only the operator" in result.err) == (2, True)
    assert {path: path.read_bytes() for path in data.rglob("*.json")} == before


def test_an_agents_copy_of_a_squad_does_not_keep_the_operators_rights(squad):
    squad.add_role(scripted("worker"))
    agent = squad.as_agent()
    with pytest.raises(Forbidden):
        agent.roles.remove("worker")
    with pytest.raises(Forbidden):
        agent.add_planner("rule", None)
    squad.roles.remove("worker")
    assert not agent.roles.list().items
