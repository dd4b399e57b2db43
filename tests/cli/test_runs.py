from pathlib import Path

from rich.cells import cell_len

from tests.gate_runs import PLANS
from tests.runs import blueprint, leaves, scripted, step

TWO_GATES = blueprint([step(name, needs=[], requires_approval=True) for name in "ab"])


def test_respond_drives_on_and_shows_only_what_is_new(cli, started):
    run = started(PLANS["confirmation"])
    result = cli("runs", "respond", run[:12], "--choice", "approve")
    assert result.code == 0
    assert "publish" in result.out
    assert "draft" not in result.out
    assert cli("runs", "respond", run, "--choice", "approve").code == 0
    refused = cli("runs", "respond", run, "--choice", "abort")
    assert refused.code == 2
    assert "already decided" in refused.err


def test_respond_never_prompts_and_needs_a_request_among_several(cli, started):
    run = started(TWO_GATES)
    assert "--request" in cli("runs", "respond", run, "--choice", "approve").err
    result = cli("runs", "respond", run, "--request", "g1", "--choice", "approve", typed="approve\n")
    assert result.code == 3
    assert "--request g2" in result.out


def test_a_command_from_inside_a_step_cannot_approve(cli, job, monkeypatch):
    arguments = job(PLANS["confirmation"])
    monkeypatch.setenv("AGENT_SQUAD_STEP", "draft")
    assert cli(*arguments, typed="approve\n").code == 3
    result = cli("runs", "respond", "2", "--choice", "approve")
    assert result.code == 2
    assert "Only a person" in result.err
    assert len(cli("runs", "pending", "2", "--json").json) == 1


def test_pending_lists_the_gates_of_all_runs(cli, started):
    first, _, second = started(PLANS["gap"]), started(blueprint([step("a")])), started(TWO_GATES)
    listed = [(gate["run_id"], gate["id"]) for gate in cli("runs", "pending", "--json").json]
    assert listed == [(second, "g1"), (second, "g2"), (first, "g1")]
    assert f"respond {first} --request g1 --answer" in cli("runs", "pending").out


def test_a_damaged_run_is_named_and_hides_no_other(cli, started, data):
    damaged, sound = started(PLANS["gap"]), started(PLANS["gap"])
    journal = data / "runs" / damaged / "journal.jsonl"
    journal.write_bytes(b"x\n" + journal.read_bytes())
    result = cli("runs", "pending", "--json")
    assert [gate["run_id"] for gate in result.json] == [sound]
    assert damaged in result.err
    assert "damaged" in cli("runs", "list").out


def test_steering_and_mail_reach_the_next_step(cli, started):
    run = started(PLANS["confirmation"])
    assert cli("runs", "steer", run, "Be brief").code == 0
    assert cli("runs", "mail", run, "--to", "worker", "approve", "--json").json["status"] == "waiting"
    assert "not a group chat" in cli("runs", "say", run, "Hello").err
    done = cli("runs", "respond", run, "--choice", "approve", "--json").json
    brief = Path(done["folder"], done["steps"][1]["folder"], "TASK.md").read_text()
    assert "Be brief" in brief
    assert "Mail from the operator" in brief


def test_setting_a_field_wakes_the_run_and_drives_it(cli, started):
    waits = leaves(gaps=[{"question": "How much?", "blocking": True, "wait_field": "budget"}])
    run = started(blueprint([step("a")], scripted("worker", waits, "done")))
    result = cli("runs", "blackboard", run, "--set", "budget=5", "--set", "code=007=x", "--json")
    assert (result.code, result.json["fields"]) == (0, {"budget": 5, "code": "007=x"})
    assert cli("runs", "inspect", run, "--json").json["status"] == "completed"
    assert "budget: 5 (set by the operator)" in cli("runs", "blackboard", run).out
    assert "not valid JSON" in cli("runs", "blackboard", run, "--set", 'x={"a": }').err


def test_pause_resume_cancel_retry_and_rm(cli, started):
    run = started(PLANS["confirmation"])
    steps = [
        ("pause", 0, "paused"),
        ("resume", 3, "waiting"),
        ("cancel", 0, "cancelled"),
        ("retry", 3, "waiting"),
    ]
    for command, code, status in steps:
        result = cli("runs", command, run, "--json")
        assert (result.code, result.json["status"]) == (code, status)
    assert cli("runs", "rm", run, "--json").json == {"removed": run}
    assert "no runs yet" in cli("runs", "list").out


def test_events_are_one_json_list(cli, started):
    events = cli("runs", "events", started(blueprint([step("a")])), "--follow", "--json").json
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[0]["type"], events[-1]["type"]) == ("run_started", "run_completed")


def test_verify_names_a_changed_deliverable(cli, started, data):
    run = started(blueprint([step("a")]))
    assert cli("runs", "verify", run).code == 0
    (data / "runs" / run / "output.md").write_text("forged")
    result = cli("runs", "verify", run)
    assert (result.code, result.out.split()) == (1, ["changed", "output.md"])


def test_graph_labels_cannot_break_out(cli, started):
    run = started(blueprint([step("end"), step('a"] --> <b>调研')]))
    assert cli("runs", "graph", run).out.splitlines() == [
        "flowchart TD",
        '  s1["end<br/>worker, completed"]',
        '  s2["a#34;#93; --#62; #60;b#62;调研<br/>worker, completed"]',
        "  s1 --> s2",
    ]


def test_tables_align_with_chinese_text(cli, started):
    lines = cli("runs", "inspect", started(blueprint([step("调研市场"), step("b")]))).out.splitlines()
    starts = [cell_len(line[: line.index("worker")]) for line in lines if "tasks/" in line]
    assert starts == [10, 10]


def test_an_outside_worker_claims_and_completes_a_card(cli, started):
    run = started(blueprint([step("card")], {"key": "worker", "backend": "external"}, topology="task_board"))
    lease = cli("runs", "claim", run, "--worker", "w1", "--json").json
    assert "Do card." in Path(lease["folder"], "TASK.md").read_text()
    assert cli("runs", "claim", run).code == 2
    assert lease["token"] in cli("runs", "heartbeat", run, "--token", lease["token"]).out
    assert "--output" in cli("runs", "complete", run, "--token", lease["token"]).err
    done = cli("runs", "complete", run, "--token", lease["token"], "--output", "Result", "--json")
    assert (done.code, Path(done.json["deliverable"]).read_text().strip()) == (0, "Result")


def test_the_operator_speaks_in_a_group_chat(cli, started):
    seats = [step("a", requires_approval=True), step("b", "other")]
    chat = blueprint(seats, scripted("worker"), scripted("other"), topology="group_chat")
    run = started(chat, "--option", "max_turns=2")
    assert cli("runs", "say", run, "Mind the budget").code == 0
    done = cli("runs", "respond", run, "--choice", "approve", "--json").json
    assert "Mind the budget" in Path(done["deliverable"]).read_text()


def test_a_degraded_run_says_how_to_retry_it(cli, job):
    roles = scripted("flaky", {"error": "down"}, "ok"), scripted("worker")
    result = cli(*job(blueprint([step("a", "flaky", critical=False), step("b")], *roles)))
    assert (result.code, "Step a (flaky) failed" in result.out, "runs retry" in result.out) == (4, True, True)


def test_one_step_is_steered_and_stopped_while_another_process_drives_it(cli, job, spawn, tally):
    driver = spawn(*job(blueprint([step("slow"), step("next")], tally.role)), "--json")
    tally.wait_for("slow")
    run = cli("runs", "list", "--json").json[0]["id"]
    assert "slow cannot listen" in cli("runs", "steer", run, "Hello", "--now").err
    assert cli("runs", "steer", run, "Later", "--step", "next").err == ""
    assert "Did you mean 'slow'" in cli("runs", "steer", run, "Lost", "--step", "slo").err
    assert cli("runs", "pause", run).code == 0
    assert "pausing" in cli("runs", "list").out and "pausing" in cli("runs", "inspect", run).out
    assert "not at work" in cli("runs", "stop", run, "--step", "next").err
    assert cli("runs", "stop", run, "--step", "slow").code == 0
    driver.communicate(timeout=30)
    assert cli("runs", "respond", run, "--choice", "skip").code == 3
    assert cli("runs", "resume", run, "--json").json["status"] == "degraded"


def test_files_are_attached_to_a_run_and_to_its_revision(cli, started, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Sales were 42.")
    (empty := tmp_path / "empty.txt").write_text("")
    run = started(PLANS["confirmation"])
    attached = cli("runs", "attach", run, str(notes), str(empty))
    assert attached.code == 0 and "empty.txt gave no text" in attached.err
    assert cli("runs", "respond", run, "--choice", "approve").code == 0
    assert "Give them to a revision" in cli("runs", "attach", run, str(notes)).err
    revised = cli("runs", "revise", run, "Again", "--materials", str(notes), "--json").json
    assert Path(revised["folder"], "context/materials/notes-2.txt").read_text() == "Sales were 42."
