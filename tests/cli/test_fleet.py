"""`fleet`, `runs rename`, and revisions in `runs list`."""

import json


def test_the_fleet_shows_a_waiting_agent_under_its_runs_title(cli):
    assert "No agent is at work" in cli("fleet").out
    cli("role", "add", "--role", "writer", "--backend", "stub")
    run = json.loads(cli("run", "Write a report", "--json").out)["id"]
    assert json.loads(cli("runs", "rename", run[:8], "Q3 report", "--json").out)["title"] == "Q3 report"
    (agent,) = json.loads(cli("fleet", "--json").out)["agents"]
    assert (agent["run_id"], agent["title"], agent["status"]) == (run, "Q3 report", "waiting")
    assert cli("fleet").out.splitlines()[1].split()[:3] == [run, "Q3", "report"]
    assert cli("runs", "rename", run, "x" * 200).code == 2


def test_revisions_are_listed_under_their_run(cli):
    cli("role", "add", "--role", "writer", "--backend", "stub")
    first, _ = (
        json.loads(cli("run", goal, "--hitl-mode", "auto", "--json").out)["id"] for goal in ("One", "Two")
    )
    for instruction in ("Shorter", "Longer"):
        cli("runs", "revise", first, instruction)
    cli("runs", "rename", first, "First")
    goals = [line.rpartition("  ")[2] for line in cli("runs", "list").out.splitlines()[1:]]
    assert goals == ["First", "└ Revision 1", "└ Revision 2", "Two"]
