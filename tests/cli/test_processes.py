"""What only real processes show: signals, pipes, terminals and several owners."""

import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.backends.test_acp import plan
from tests.gate_runs import PLANS
from tests.runs import blueprint, step


def finish(child, typed=None):
    out, err = child.communicate(typed, timeout=60)
    assert "Traceback" not in err
    return child.returncode, out, err


def read_until(descriptor, text):
    seen = b""
    while text.encode() not in seen:
        assert select.select([descriptor], [], [], 30)[0], seen
        more = os.read(descriptor, 65536)
        assert more, seen
        seen += more
    return seen.decode()


def test_the_offline_path_completes_after_one_confirmation(spawn):
    assert (
        finish(spawn("role", "add", "--role", "researcher", "--backend", "stub", "--keywords", "调研,市场"))[
            0
        ]
        == 0
    )
    code, out, _ = finish(spawn("run", "调研 X 并产出报告"), "approve\n")
    assert (code, out.count("\nGate "), "\x1b" in out) == (0, 1, False)
    assert Path(out.splitlines()[-1].removeprefix("Deliverable: ")).read_text()


def test_several_answers_at_once_run_the_next_step_once(cli, started, spawn, tally):
    run = started(blueprint([step("next", requires_approval=True)], tally.role))
    children = [spawn("runs", "respond", run, "--choice", "approve") for _ in range(4)]
    assert [finish(child)[0] for child in children] == [0] * 4
    assert tally.starts == ["next"]


def test_while_another_process_owns_the_run_respond_is_recorded_and_resume_refused(cli, job, spawn, tally):
    steps = [step("slow"), step("gated", needs=[], requires_approval=True)]
    owner = spawn(*job(blueprint(steps, tally.role)))
    read_until(owner.stdout.fileno(), "Choices")
    tally.wait_for("slow")
    refused = cli("runs", "resume", "2")
    assert (refused.code, "live process" in refused.err) == (2, True)
    answered = cli("runs", "respond", "2", "--choice", "approve", "--json")
    assert (answered.code, answered.json["status"]) == (0, "running")
    read_until(owner.stdout.fileno(), "no longer waits")
    tally.release()
    assert finish(owner)[0] == 0
    assert tally.starts == ["slow", "gated"]


def test_other_branches_go_on_and_print_while_a_gate_is_asked(job, spawn, tally):
    steps = [step("slow"), step("after"), step("gated", needs=[], requires_approval=True)]
    owner = spawn(*job(blueprint(steps, tally.role)))
    read_until(owner.stdout.fileno(), "Choices")
    tally.release()
    read_until(owner.stdout.fileno(), "Step after (worker) is done.")
    assert finish(owner, "approve\n")[0] == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes_and_repeats_no_finished_step(cli, job, spawn, tally, number):
    owner = spawn(*job(blueprint([step("first"), step("slow"), step("last")], tally.role)))
    tally.wait_for("slow")
    owner.send_signal(number)
    code, out, _ = finish(owner)
    run = cli("runs", "inspect", "2", "--json").json
    assert run["status"] == "paused"
    if number is not signal.SIGKILL:
        assert (code, out.splitlines()[-1]) == (3, f"To go on: agent-squad runs resume {run['id']}")
    tally.release()
    assert cli("runs", "resume", run["id"]).code == 0
    assert tally.starts == ["first", "slow", "slow", "last"]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_what_was_typed_before_a_gate_never_decides_it(job, spawn, tally, no_color):
    keyboard, terminal = pty.openpty()
    arguments = job(blueprint([step("slow"), step("gated", requires_approval=True)], tally.role))
    owner = spawn(*arguments, stdin=terminal, stdout=terminal, env={"NO_COLOR": no_color, "TERM": "xterm"})
    os.write(keyboard, b"approve\napprove ")
    read_until(keyboard, "approve\r\napprove ")
    tally.release()
    assert ("\x1b[0m" in read_until(keyboard, "g1> ")) == (not no_color)
    os.write(keyboard, b"abort\n")
    read_until(keyboard, "To go on")
    assert (finish(owner)[0], tally.starts) == (1, ["slow"])
    os.close(keyboard)
    os.close(terminal)


def test_a_closed_pipe_is_quiet_and_stops_no_run(cli, job, spawn):
    reader, writer = os.pipe()
    os.close(reader)
    child = spawn(*job(blueprint([step("a")])), stdout=writer)
    os.close(writer)
    assert finish(child) == (0, None, "")
    assert cli("runs", "inspect", "2", "--json").json["status"] == "completed"


def test_an_ascii_locale_does_not_crash_on_chinese(cli, spawn):
    cli("run", "调研", "--backend", "stub")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for arguments in (["runs", "list"], ["runs", "list", "--json"]):
        code, out, _ = finish(spawn(*arguments, env=ascii_only))
        assert (code, r"\u8c03\u7814" in out) == (0, True)


def test_the_shell_completes_commands_and_run_ids(started, spawn):
    run = started(PLANS["gap"])
    for words, expected in [("runs insp", "inspect"), ("runs inspect 2", run)]:
        env = {"COMP_WORDS": f"agent-squad {words}", "COMP_CWORD": str(len(words.split()))}
        assert finish(spawn(env=env | {"_AGENT_SQUAD_COMPLETE": "complete_bash"}))[1].split() == [expected]


def test_answering_a_gate_loads_no_screen_or_http_library(started):
    arguments = ["runs", "respond", started(PLANS["confirmation"]), "--choice", "approve"]
    script = "import sys; from squad_tui.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert "Deliverable" in done.stdout
    assert not {"textual", "rich", "httpx"} & set(done.stderr.split())


def test_ctrl_c_at_a_gate_leaves_it_open_and_says_how_to_answer(job, spawn):
    owner = spawn(*job(PLANS["confirmation"]))
    read_until(owner.stdout.fileno(), "cancel the run")
    owner.send_signal(signal.SIGINT)
    owner.wait(60)
    code, out, _ = finish(owner)
    assert (code, "Choices" in out, "--request g1 --choice approve" in out) == (3, False, True)


def test_a_command_that_cannot_ask_says_how_to_answer_an_agent_that_waits_live(cli, job, spawn):
    owner = spawn(*job(plan("ask")), "--json")
    assert "answer from another" in read_until(owner.stderr.fileno(), "--choice approve")
    assert cli("runs", "respond", "2", "--choice", "approve").code == 0
    assert finish(owner)[0] == 0
