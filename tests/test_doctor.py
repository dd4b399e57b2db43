from squad_core import extras
from squad_core.doctor import examine
from squad_core.model.settings import Sandbox, Settings
from tests.model_server import ModelServer, calls, error
from tests.sandboxes import break_sandbox, confined

__all__ = ["break_sandbox", "confined"]


async def findings(settings, data):
    return {each.name: each for each in await examine(settings, data)}


async def test_a_sound_machine_passes(data, confined):
    with ModelServer([calls(("ping", {"word": "ready"}))]) as server:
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
