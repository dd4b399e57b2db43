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


def test_the_fleet_tells_alike_goals_apart_and_a_misspelled_project_is_not_quiet(cli):
    cli("role", "add", "--role", "writer", "--backend", "stub")
    for month in ("March", "April"):
        cli("run", f"Summarize the whole of the board pack for {month}")
    assert all(month in cli("fleet").out for month in ("March", "April"))
    for command in ["fleet"], ["runs", "inbox"], ["permissions", "list"]:
        assert "No run is on the project shpo" in cli(*command, "--project", "shpo").out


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
