import json
from pathlib import Path

import pytest

from squad_core import Squad
from tests.model_server import ModelServer
from tests.runs import output

EXAMPLES = Path(__file__).parents[1] / "examples" / "blueprints"
FILES = sorted(EXAMPLES.glob("*.json"))


async def play(squad, name, **options):
    blueprint = squad.add_blueprint(EXAMPLES / f"{name}.json")
    return await squad.wait(await squad.start("Look into the slow export", task_key=blueprint.key, **options))


@pytest.fixture
def on_model(monkeypatch, data):
    """Runs an example on `agent-native`, against a model that has a list of replies for each role."""

    async def run(name, replies):
        def reply(request):
            (role,) = (key for key in replies if f"## Your role\n\n### {key}\n" in request.text)
            return replies[role].pop(0)

        with ModelServer(reply) as server:
            for variable, value in server.environment.items():
                monkeypatch.setenv(variable, value)
            async with Squad(data) as squad:
                result = await play(squad, name)
        assert not any(replies.values())
        assert (result.status, result.stand_ins) == ("completed", ())
        return output(result)

    return run


def test_each_topology_has_an_example_whose_roles_name_no_backend(squad):
    blueprints = {file.stem: squad.add_blueprint(file) for file in FILES}
    assert {name: each.run_topology for name, each in blueprints.items()} == {
        name or "graph": name for name in squad.topologies()
    }
    assert len(squad.blueprints.list().items) == len(FILES)
    assert all(
        role.instructions and not role.names_backend for each in blueprints.values() for role in each.roles
    )


@pytest.mark.parametrize("name", [file.stem for file in FILES])
async def test_an_example_runs_on_the_stub_and_says_so(squad, name):
    result = await play(squad, name, backend="stub")
    # The stub never says that a text needs no more cutting.
    assert result.status == ("degraded" if name == "loop" else "completed"), result.reason
    assert "placeholders, not real work" in result.reason
    assert squad.verify(result.id).intact


async def test_the_leader_example_runs_on_a_model(on_model):
    decisions = [
        {"action": "delegate", "role": "log-reader", "task": "When did it begin?"},
        {"action": "close", "summary": "An index is missing."},
    ]
    replies = {"investigation-lead": list(map(json.dumps, decisions)), "log-reader": ["On Tuesday."]}
    text = await on_model("leader", replies)
    assert "An index is missing." in text
    assert "On Tuesday." in text


async def test_the_review_example_runs_on_a_model(on_model):
    finding = {"location": "export.py:9", "issue": "The last batch is lost.", "severity": "high"}
    replies = {
        "bug-finder": [json.dumps([finding])],
        "security-finder": ["[]"],
        "test-finder": ["[]"],
        "finding-verifier": ["The range stops one short.\nVERDICT: PASS"],
    }
    text = await on_model("review", replies)
    assert "[high] export.py:9" in text
    assert "Dropped 0 unverified" in text


async def test_the_moderated_chat_example_runs_on_a_model(on_model):
    replies = {
        "chair": ['{"next": "designer"}', '{"next": "on-call"}', '{"close": true}'],
        "designer": ["Export in batches."],
        "on-call": ["Make each batch repeatable."],
        "Minute taker": ["Decided: repeatable batches."],
    }
    assert await on_model("group_chat", replies) == "Decided: repeatable batches."
