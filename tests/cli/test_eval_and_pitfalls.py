import json
import signal

import pytest

from tests.runs import blueprint, scripted, step


@pytest.fixture
def task_file(tmp_path):
    path = tmp_path / "tasks.jsonl"
    path.write_text(
        "".join(json.dumps({"goal": f"Job {n}", "checks": [{"contains": "done"}]}) + "\n" for n in "ab")
    )
    return path


def test_failures_on_the_command_line_become_a_pitfall_and_a_proposal(cli, started, save, tmp_path):
    assert cli("role", "add", "-f", save(scripted("worker", {"error": "The parser crashed"}))).code == 0
    assert "no pitfalls" in cli("pitfalls", "list").out
    runs = [started(blueprint([step("a")])) for _ in range(3)]
    (pitfall,) = cli("pitfalls", "list", "--json").json
    assert (pitfall["runs"], pitfall["confidence"]) == (runs, 0.8)
    assert "The parser crashed" in cli("pitfalls", "list").out
    assert runs[0] in cli("pitfalls", "show", pitfall["id"][:5]).out
    assert "worker@1" in cli("pitfalls", "proposals").out
    assert "+ - The parser crashed" in cli("pitfalls", "proposals", "worker").out
    assert cli("pitfalls", "revert", "worker").code == 2
    for verb, status in ("reject", "rejected"), ("accept", "accepted"), ("revert", "reverted"):
        assert cli("pitfalls", verb, "worker@1", "--json").json["status"] == status
    assert cli("pitfalls", "export", tmp_path / "out.jsonl").code == 0
    assert cli("pitfalls", "rm", pitfall["id"]).code == 0
    assert cli("pitfalls", "show", pitfall["id"]).code == 2
    assert cli("pitfalls", "import", tmp_path / "out.jsonl", "--json").json == {"added": 1, "known": 0}


def test_a_pitfall_is_local_until_the_operator_shares_it(cli, started, tmp_path, monkeypatch):
    (materials := tmp_path / "notes.txt").write_text("Private notes")
    plan = blueprint([step("a")], scripted("worker", {"error": "The parser crashed"}))
    run = started(plan, "--materials", materials)
    (pitfall,) = cli("pitfalls", "list", "--json").json
    assert "local" in cli("pitfalls", "list").out
    with monkeypatch.context() as patch:
        patch.setenv("AGENT_SQUAD_STEP", "a")
        assert cli("pitfalls", "share", pitfall["id"]).code == 2
    assert cli("pitfalls", "share", "nothing").code == 2
    assert "shared with every run" in cli("pitfalls", "share", pitfall["id"][:5]).out
    assert "local" not in cli("pitfalls", "list").out
    assert cli("runs", "rm", run).code == 0
    assert cli("pitfalls", "show", pitfall["id"], "--json").json["shared"]


def test_eval_compares_direct_with_squad_by_default(cli, save, task_file, tmp_path):
    cli("role", "add", "-f", save(scripted("writer", {"output": "done", "usage": {"input_tokens": 5}})))
    result = cli("eval", task_file, "--json", "--out", tmp_path / "out")
    report = result.json
    assert (report["a"]["name"], report["b"]["name"], report["verdict"]) == (
        "direct",
        "squad",
        "not enough evidence",
    )
    assert (report["a"]["passed"], report["a"]["usage"]["input_tokens"], "[4/4]" in result.err) == (
        2,
        10,
        True,
    )
    assert "| A: direct | 2/2 | 100% | 34% to 100% | 10 |" in (tmp_path / "out/report.md").read_text()
    assert cli("eval", task_file).out.count("done earlier") == 4
    assert "done earlier" not in cli("eval", task_file, "--fresh").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--models", "one"], "two names"),
        (["--models", "one，one"], "Both arms"),
        (["--models", "a,b", "--blueprints", "a,b"], "one thing"),
        (["--option", "entry=auto"], "sets the option entry"),
        (["--proposal", "nobody"], "no proposal"),
    ],
)
def test_eval_refuses_a_comparison_that_makes_no_sense(cli, task_file, flags, message):
    result = cli("eval", task_file, *flags)
    assert (result.code, message in result.err) == (2, True)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_eval_goes_on_after_a_kill_and_repeats_no_finished_work(cli, job, spawn, tally, task_file, stop):
    job(blueprint([step("quick")], tally.role, key="old"))
    job(blueprint([step("first"), step("slow")], tally.role, key="new"))
    command = "eval", str(task_file), "--blueprints", "old,new"
    child = spawn(*command)
    tally.wait_for("slow")
    assert "Another process" in cli(*command).err
    child.send_signal(stop)
    assert child.wait() == (130 if stop is signal.SIGINT else -stop)
    tally.release()
    report = cli(*command, "--json").json
    assert (report["a"]["passed"], report["b"]["passed"]) == (2, 2)
    assert tally.starts == ["quick", "first", "slow", "slow", "first", "slow", "quick"]
