import json
import tempfile
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.locales import set_reader
from squad_tui.cli import demo
from squad_tui.demo.player import Player
from squad_tui.demo.scenario import REPORT, playable
from tests.runs import blueprint, output, scripted, step


@pytest.mark.parametrize("language", ["en", "zh"])
def test_it_plays_both_runs_with_no_failed_call_and_none_of_the_operators_settings(data, capsys, language):
    set_reader(language)
    squad = Squad(data)
    for agent in (agent for each in playable().values() for agent in each.agents):
        squad.add_role(scripted(agent.key, {"error": "The operator's role ran."}))
    squad.add_blueprint(blueprint([step("mine")], keywords=["bakery", "cart", "面包"], template="# Mine"))
    (data / "config.toml").write_text('hitl_mode = "disabled"\n[options]\nmax_tokens = 1\n')
    assert demo.play(data, as_json=True) == 0
    report, fix = (run["id"] for run in json.loads(capsys.readouterr().out))
    assert squad.citations(report).passed
    assert "+        amount += item.price * item.count" in squad.project_diff(fix)
    [gate] = squad.state(report).gates.values()
    assert (gate.gate.kind, demo.DECIDER.said_in(language) in gate.decision.by) == ("spec_review", True)
    logs = [path.read_text() for path in Path(data, "runs").rglob("execution.log")]
    assert sum(log.count('"tool_result"') for log in logs) == 9
    assert not any('"failed":true' in log.replace(" ", "") for log in logs)


def test_with_no_terminal_it_prints_and_leaves_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    assert demo.play(None) == 0
    printed = capsys.readouterr().out
    assert "git is not installed" in printed and "ended as scripted" in printed
    assert not list(tmp_path.iterdir())


async def test_a_revision_that_has_no_script_keeps_the_report_and_says_so(squad):
    Player(pace=0).install(squad)
    run_id = await playable()[REPORT].start(squad)
    await squad.wait(run_id)
    await squad.respond(run_id, choice="confirm")
    first = await squad.wait(run_id)
    revision = await squad.wait(await squad.revise(run_id, "Shorter"))
    assert (revision.status, output(revision)) == ("completed", output(first))
    logs = Path(squad.folder(revision.id)).rglob("execution.log")
    assert "I only follow a script" in "".join(path.read_text() for path in logs)
