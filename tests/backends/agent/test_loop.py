import asyncio
import json

import pytest

from squad_core.backends.agent import loop
from squad_core.backends.agent.conversation import DROPPED, WARNING
from squad_core.backends.tools.definition import tool
from squad_core.model.contract import Contract
from squad_core.model.gates import Decision
from squad_core.model.outcomes import CommandRequest, Done, Suspended
from squad_core.storage.checkpoints import Checkpoint
from tests.model_server import calls, error, says

READ = calls(("read_file", {"path": "TASK.md"}))
WRITE = calls(("write_file", {"path": "a.txt", "content": "a"}), text="Noting it.")


async def test_it_thinks_acts_observes_and_logs_each(bench, play):
    done, requests = await play([READ, "<think>hmm</think>Done."], {"model": "test/other"})
    assert done == Done(output="Done.")
    assert (requests[1].body["model"], requests[1].results) == ("other", ["1\tWrite the 简报.\n"])
    logged = [bench.logged(kind) for kind in ("tool_call", "tool_result", "reasoning", "text")]
    assert logged == [['{"path": "TASK.md"}'], ["1\tWrite the 简报.\n"], ["hmm"], ["Done."]]
    assert [usage.tokens for _, usage in bench.spent] == [15, 15]


async def test_every_bad_call_gets_one_error_under_the_id_that_the_request_shows(play):
    bad = calls(("reed_file", {}), ("read_file", "{oops"), ("read_file", ""), ("read_file", {"path": "no"}))
    done, requests = await play([READ, bad, "ok"])
    shown = [call for each in requests[-1].messages for call in each.get("tool_calls", [])]
    answered = [each["tool_call_id"] for each in requests[-1].messages if each["role"] == "tool"]
    assert answered == [each["id"] for each in shown]
    assert len(set(answered)) == 5
    assert all(isinstance(json.loads(each["function"]["arguments"]), dict) for each in shown)
    assert [each[:6] for each in requests[-1].results[1:]] == ["Error:"] * 4
    assert done == Done(output="ok")


@pytest.mark.parametrize(("failure", "pauses"), [(error(429, retry_after=3600), True), (error(401), False)])
async def test_it_resumes_after_a_failure_and_repeats_nothing(bench, play, failure, pauses):
    failed, before = await play([WRITE, failure])
    assert (failed.pauses, failed.resumable) == (pauses, True)
    (bench.folder / "a.txt").unlink()
    done, after = await play(["ok"])
    assert (done, after[0].messages) == (Done(output="ok"), before[1].messages)
    assert not (bench.folder / "a.txt").exists()
    assert await play([]) == (done, [])


async def test_a_tool_can_suspend_and_each_reply_serves_one_call_once(play):
    class Guarded(Contract):
        """Needs permission."""

        command: str

    ran = []

    async def guarded(given, use):
        if use.reply is None:
            return CommandRequest(
                about="command",
                command=given.command,
                folder="",
                role="",
                sandboxed=True,
                cut_off=use.cut_off,
            )
        use.begin()
        ran.append(given.command)
        if ran == ["a", "b"]:
            raise asyncio.CancelledError
        return "ran"

    tools, once = [tool("guarded", Guarded, guarded)], Decision(choice="once")
    first, _ = await play([calls(("guarded", {"command": "a"}), ("guarded", {"command": "b"}))], tools=tools)
    second, _ = await play([], tools=tools, reply=once)
    assert isinstance(first, Suspended)
    assert (first.request.command, second.request.command, ran) == ("a", "b", ["a"])
    with pytest.raises(asyncio.CancelledError):
        await play([], tools=tools, reply=once)
    assert (await play([], tools=tools, reply=once))[0].request.cut_off
    assert (await play(["ok"], tools=tools, reply=once))[0] == Done(output="ok")


async def test_an_edit_whose_result_a_crash_lost_is_not_made_twice(bench, play):
    insert = {"path": "a.txt", "command": "insert_at_line", "line": 1, "new_str": "b"}
    await play([WRITE, calls(("edit_file", insert)), "ok"])
    stored = Checkpoint(str(bench.root), 1, 1)
    stored.replace(stored.load()[:-2])
    _, requests = await play(["ok"])
    assert (bench.read("a.txt"), "interrupted" in requests[-1].results[-1]) == ("b\na", True)


async def test_a_repeat_earns_a_warning_and_then_ends_the_attempt(play):
    failed, requests = await play(lambda _: READ)
    assert [each.endswith(WARNING) for each in requests[-1].results] == [False, True]
    assert "loop" in failed.reason


async def test_when_its_calls_run_out_it_asks_for_more(play):
    outcome, requests = await play([], calls_left=lambda: 0)
    assert (outcome.request.about, outcome.request.of, requests) == ("extension", "calls", [])


async def test_an_overflow_starts_over_once_from_a_summary(play):
    overflow = error(400, code="context_length_exceeded")
    failed, requests = await play([WRITE, overflow, overflow])
    assert "Where things stand" in requests[2].text
    assert "larger context" in failed.reason


async def test_a_summary_is_asked_for_before_the_context_fills(bench, play):
    (bench.folder / "big").write_text("x" * 20_000)
    script = iter([*(calls(("read_file", {"path": "big", "column": at + 1})) for at in range(12)), "ok"])
    _, requests = await play(
        lambda request: "My notes." if "context is nearly full" in request.text else next(script),
        provider={"context_tokens": 6000},
    )
    assert "Your notes: My notes." in requests[-1].text
    assert max(len(json.dumps(each.body)) for each in requests) < 6000 * 3


@pytest.mark.parametrize(
    "no_summary", [says(""), says("Half", finish="length"), calls(("list_files", {}), text="Hm.")]
)
async def test_notes_outlast_a_summary_that_fails(bench, play, no_summary):
    (bench.folder / "big").write_text("x" * 20_000)
    script = iter([*(calls(("read_file", {"path": "big", "column": at + 1})) for at in range(16)), "ok"])
    summaries = iter([calls(("list_files", {})), "The key is 42."])
    _, requests = await play(
        lambda request: (
            next(summaries, no_summary) if "context is nearly full" in request.text else next(script)
        ),
        provider={"context_tokens": 6000},
    )
    assert "Your notes, which lack your latest work: The key is 42." in requests[-1].text


async def test_the_agent_may_mend_a_control_file_but_not_for_ever(bench, play):
    done, requests = await play(lambda _: "ok", vet=lambda: "fields.json is not valid JSON.")
    assert (done, len(requests)) == (Done(output="ok"), 3)
    assert "fields.json is not valid JSON." in requests[1].messages[-1]["content"]


async def test_a_reply_cut_at_the_length_limit_is_never_the_output(play):
    failed, requests = await play(lambda _: says("half", finish="length"))
    assert ("length limit" in failed.reason, len(requests)) == (True, 3)


async def test_the_mark_of_a_dropped_reply_is_no_answer_when_the_model_copies_it(play):
    done, _ = await play([says("Half", finish="length"), DROPPED, "Whole."])
    assert done == Done(output="Whole.")


async def test_asking_a_person_ends_the_attempt_after_the_turns_other_calls(bench, play):
    turn = calls(
        ("set_fields", {"fields": {"a": 1}}),
        ("ask_human", {"question": "Which?"}),
        ("set_fields", {"fields": {"b": 2}}),
        ("send_mail", {"to": "editor", "text": "你好"}),
        ("send_mail", {"to": "nobody", "text": "Lost"}),
    )
    done, _ = await play([turn], {"tool_profile": "read"}, roster=["editor"])
    assert "no role 'nobody'" in bench.logged("tool_result")[-1]
    assert "Which?" in done.output
    assert json.loads(bench.read("gaps.json")) == [{"question": "Which?", "blocking": True, "stopped": True}]
    assert json.loads(bench.read("fields.json")) == {"a": 1, "b": 2}
    assert json.loads(bench.read("mail.json")) == [{"to": "editor", "text": "你好"}]


async def test_no_model_says_how_to_set_one_up(bench):
    assert "AGENT_SQUAD_LLM_BASE_URL" in (await bench.run(loop.run)).reason
