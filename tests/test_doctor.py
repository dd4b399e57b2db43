import os
import subprocess

import pytest

from squad_core import Squad, extras
from squad_core.api import doctor
from squad_core.api.doctor import examine
from squad_core.model.settings import Sandbox, Settings
from tests.model_server import ModelServer, calls, error
from tests.providers import KINDS, Turn, connect, serve
from tests.sandboxes import break_sandbox, confined, forbid_nesting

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


@pytest.mark.parametrize("restricted", [True, False])
async def test_where_apparmor_blocks_bubblewrap_the_recipe_can_be_pasted(
    data, break_sandbox, monkeypatch, tmp_path, restricted
):
    break_sandbox()
    (setting := tmp_path / "setting").write_text(f"{restricted:d}\n")
    monkeypatch.setattr(doctor, "_APPARMOR_RESTRICTS", setting)
    _, *recipe = (await findings(Settings(), data))["sandbox"].remedy.splitlines()
    pasted = 'sudo() { echo "$@"; cat; }\n' + "\n    ".join(recipe)
    did = subprocess.check_output(["/bin/sh", "-c", pasted], stdin=subprocess.DEVNULL, text=True)
    profile = f"abi <abi/4.0>, profile bwrap {tmp_path}/broken/bwrap flags=(unconfined) {{ userns, }}"
    expected = f"tee /etc/apparmor.d/bwrap {profile} apparmor_parser -r /etc/apparmor.d/bwrap"
    assert " ".join(did.split()) == (expected if restricted else "")


async def test_a_ban_on_nesting_is_a_problem_once_codex_is_installed(data, confined, monkeypatch, tmp_path):
    (programs := tmp_path / "bin").mkdir()
    forbid_nesting(programs / "bwrap")
    monkeypatch.setenv("PATH", f"{programs}:{os.defpath}")
    (programs / "codex").touch(0o755)
    found = await findings(Settings(), data)
    assert found["sandbox"].ok and not (found["nested sandbox"].ok or found["nested sandbox"].optional)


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
