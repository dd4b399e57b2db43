import pytest

from squad_core import Squad, extras
from squad_core.api.doctor import examine
from squad_core.model.settings import Sandbox, Settings
from tests.model_server import ModelServer, calls, error
from tests.providers import KINDS, Turn, connect, serve
from tests.sandboxes import break_sandbox, confined

__all__ = ["break_sandbox", "confined"]


async def findings(settings, data):
    return {each.name: each for each in await examine(settings, data)}


async def test_a_sound_machine_passes(data, confined):
    with ModelServer([calls(("ping", {"word": "ready"})), "pong"]) as server:
        found = await findings(server.settings(), data)
    assert all(found[name].ok for name in ("sandbox", "git", "model", "extra mcp"))


async def test_each_lack_has_its_remedy(data, break_sandbox, monkeypatch, tmp_path):
    break_sandbox()
    monkeypatch.setenv("PATH", str(tmp_path / "broken"))
    monkeypatch.setitem(extras.EXTRAS, "mcp", "a_module_that_is_absent")
    found = await findings(Settings(), data)
    remedies = {"sandbox": "namespaces", "git": "Install git", "model": "BASE_URL", "extra mcp": "[mcp]"}
    assert all(not found[name].ok and words in found[name].remedy for name, words in remedies.items())


async def test_a_wrong_model_or_read_path_is_named(data, confined, tmp_path):
    with ModelServer([error(404), "Words only."]) as server:
        settings = server.settings(model="test-modle").but(sandbox=Sandbox(read_paths=[f"{tmp_path}/absent"]))
        wrong, toolless = await findings(settings, data), await findings(server.settings(), data)
    assert "Did you mean 'test-model'" in wrong["model"].found and "absent" in wrong["sandbox"].found
    assert not toolless["model"].ok and "called no tool" in toolless["model"].found


@pytest.mark.parametrize("kind", KINDS)
async def test_every_kind_passes_a_tool_call_and_the_turn_after_it(data, monkeypatch, kind):
    with serve(kind, [Turn(calls=[("ping", {"word": "ready"})]), "It said pong."]) as server:
        connect(monkeypatch, server)
        async with Squad(data) as squad:
            (model,) = [each for each in await squad.examine() if each.name == "model"]
    assert (model.ok, server.requests[1].results, server.refused) == (True, ["pong"], [])
    assert ("Price: $" in model.found) is (kind not in ("qwen", "ollama", "compatible"))
    assert ("Context: 4,096 tokens" in model.found) is (kind == "ollama")


async def test_a_fault_in_the_turn_after_the_call_is_found(data):
    with ModelServer([calls(("ping", {"word": "ready"})), error(400, "a signature is missing")]) as server:
        found = await findings(server.settings(), data)
    assert not found["model"].ok and "a signature is missing" in found["model"].remedy
