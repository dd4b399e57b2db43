"""The `workflow` and `plugin` commands, on the example plugin."""

import shutil
import time
from pathlib import Path

from tests.workflows.flows import BRIEF, EXAMPLE, allow_scripts, briefing_model


def test_demo_brief_runs_by_key_from_its_printed_blueprint_and_by_intent(cli, model, save):
    model(briefing_model)
    assert "demo.brief, demo.script" in cli("plugin", "add", EXAMPLE).out
    assert cli("workflow", "validate").code == 0
    assert (
        cli("blueprint", "add", save(cli("workflow", "compile", "demo.brief").json | {"key": "b"})).code == 0
    )
    for command in ("workflow", "run", "demo.brief"), ("run", "Go", "--task-key", "b"), ("run", "demo.brief"):
        run_id = cli(*command, "--json").json["id"]
        cli("runs", "respond", run_id, "--choice", "team")
        done = cli("runs", "respond", run_id, "--choice", "approve", "--json").json
        assert (done["status"], Path(done["deliverable"]).read_text()) == ("completed", BRIEF)


def test_unattended_demo_brief_does_everything_but_approve(cli, model):
    model(briefing_model)
    cli("plugin", "add", EXAMPLE)
    ended = cli("workflow", "run", "demo.brief", "--hitl-mode", "auto", "--json").json
    assert [each["status"] for each in ended["steps"]][:4] == ["completed"] * 4
    assert (ended["status"], "confirmation gate" in ended["reason"]) == ("failed", True)


def test_demo_script_survives_a_kill_while_it_asks(cli, spawn, data):
    allow_scripts(data)
    cli("plugin", "add", EXAMPLE)
    child = spawn("workflow", "run", "demo.script", "--input", "items=a,b")
    deadline = time.monotonic() + 30
    while not any('"expires"' in each.read_text() for each in data.glob("runs/*/journal.jsonl")):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    child.kill()
    child.wait()
    (run,) = data.glob("runs/*")
    assert cli("runs", "respond", run.name, "--answer", "Trip").code == 0
    assert next(run.glob("tasks/*/checklist.md")).read_text() == "# Trip\n\n- [ ] a\n- [ ] b"
    assert next(run.glob("tasks/*/execution.log")).read_text().count("Set items") == 1


def test_a_plugin_is_refused_for_a_taken_key_or_a_script_outside_it(cli, tmp_path):
    copy = Path(shutil.copytree(EXAMPLE, tmp_path / "copy"))
    cli("plugin", "add", EXAMPLE)
    assert "the plugin example and the plugin copy" in cli("plugin", "add", copy).err
    assert cli("plugin", "rm", "example").code == 0
    (copy / "demo.py").unlink()
    (copy / "demo.py").symlink_to(EXAMPLE / "demo.py")
    assert "is outside" in cli("plugin", "add", copy).err
    assert cli("plugin", "list", "--json").json == cli("workflow", "list", "--json").json == []
