"""The script host and its limits."""

import re

import pytest

from squad_core import Squad
from squad_core.model.errors import Refused
from tests.runs import Clock, answer, attempts, folder, output, run, until
from tests.workflows.flows import play, save_script

ENVELOPE = len('{"call": "step", "title": ""}')


async def test_scripts_are_off_by_default_whatever_a_blueprint_says(squad, data):
    save_script(data, "'ran'")
    assert output(await play(squad)) == "ran"
    (data / "config.toml").unlink()
    with pytest.raises(Refused, match="workflow_scripts"):
        await play(squad)
    assert "workflow_scripts" in (await run(squad, squad.compile_workflow("flow").model_dump())).reason


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a = []\nwhile True: a.append('x' * 100000)", "line 2: it used more than its 64 MB"),
        ("a = []\nwhile True: a.append([1])", "line 2: it used more than its 64 MB"),
        ("\n' '.join(['x' * 10**6] * 1000)", "line 2: it used more than its 64 MB"),
        ("wf.artifact('a/b', '')\nwf.artifact('a', '')", "line 2: .* a file and a folder"),
        ("wf.artifact('a', '')\nwf.artifact('a/b/c', '')", "line 2: .* a file and a folder"),
        ("wf.artifact('x' * 300, '')", "line 1: .* shorter path"),
        ("'é'\nopen('x')", "line 2: open is denied"),
        ("import os\nos.getenv('HOME')", "line 2: os.getenv is denied"),
        ("\nimport socket", "line 2: ModuleNotFoundError"),
        ("def f():\n    return 1 / 0\nf()", "line 2: ZeroDivisionError"),
        ("\nmissing()", "line 2: NameError"),
        ("\nwf.tool('read_file', path='../../journal.jsonl')", "line 2: .* leads out"),
        (
            "try:\n    wf.tool('shell', command='ls')\nexcept Exception:\n    pass",
            "line 2: the tool shell is denied",
        ),
        ("wf.tool('run_workflow')", "line 1: the tool run_workflow is denied"),
        ("wf.tool('send_mail')", "line 1: the tool send_mail is denied"),
        ("wf.tool('python')", "line 1: scripts have no tool"),
        (f"wf.step('x' * {2**20 - ENVELOPE + 1})", "line 1: its call is over the limit of 1 MB"),
    ],
)
async def test_a_script_is_stopped_with_its_line_and_the_reason(squad, data, capfd, source, cause):
    save_script(data, source)
    assert re.search(cause, (await play(squad)).reason)
    assert capfd.readouterr() == ("", "")


async def test_a_script_may_have_a_docstring_future_imports_and_classes_with_fields(squad, data):
    source = '''"""Adds."""
from __future__ import annotations
from dataclasses import dataclass
@dataclass
class Pair:
    """Two numbers."""
    a: int
    b: int = 2
    def total(self): return self.a + self.b
Pair(1).total()'''
    save_script(data, source)
    assert output(await play(squad)) == "3"


async def test_a_message_of_one_megabyte_passes_and_a_failed_call_can_be_caught(squad, data):
    caught = "try:\n    wf.tool('read_file', path='no')\nexcept RuntimeError:\n    x = ['好']\nx"
    save_script(data, f"wf.step('x' * {2**20 - ENVELOPE})\n{caught}")
    assert output(await play(squad)) == '["好"]'


@pytest.mark.parametrize("body", ["while True: pass", "sum(range(10**12))", "time.sleep(99)"])
async def test_a_script_that_never_ends_runs_out_of_time(squad, data, body):
    save_script(data, f"import time\n{body}", timeout_s=1)
    assert "line 2: it ran past its 1 s" in (await play(squad)).reason


async def test_cancel_ends_a_busy_script(squad, data):
    save_script(data, "wf.artifact('began', '')\nsum(range(10**15))")
    run_id = await squad.start_workflow("flow")
    await until(lambda: any(data.glob("runs/*/tasks/*/began")))
    await squad.cancel(run_id)
    assert (await squad.wait(run_id)).status == "cancelled"


@pytest.mark.parametrize(("more", "status"), [(19, "completed"), (20, "failed")])
async def test_fifty_calls_are_counted_across_a_restart_and_none_repeats(data, more, status):
    source = f"for n in range(30): wf.step(f'early {{n}}')\nwf.ask('?')\nfor n in range({more}): wf.step('')"
    save_script(data, source)
    async with Squad(data) as first:
        waiting = await play(first)
    async with Squad(data) as second:
        done = await answer(second, waiting, answer="go")
    assert (done.status, "50 calls" in done.reason) == (status, status == "failed")
    assert (folder(done, "s") / "execution.log").read_text().count("early") == 30


@pytest.mark.parametrize(("waited", "status"), [(599, "completed"), (601, "failed")])
async def test_waiting_for_a_person_counts_and_a_retry_has_its_time_anew(data, waited, status):
    save_script(data, "wf.ask('?', ['a', 'b'])")
    async with Squad(data, clock=(clock := Clock())) as first:
        waiting = await play(first)
    assert waiting.pending[0].context.expires == clock.now + 600
    clock.now += waited
    async with Squad(data, clock=clock) as second:
        await second.attend()
        if status == "failed":
            await until(lambda: "Nobody answered" in second.inspect(waiting.id).reason)
            await second.retry(waiting.id)
            await second.wait(waiting.id)
        assert output(await answer(second, waiting, choice="b")) == "b"
        assert attempts(second.inspect(waiting.id)) == {"s": 1 + (status == "failed")}
