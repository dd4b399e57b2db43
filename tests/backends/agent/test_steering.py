"""Talking to an agent while it works, and the one conversation that it keeps."""

import asyncio
import threading

import pytest

from squad_core import Squad
from squad_core.model.errors import InvalidInput, Refused
from tests.backends.agent.agents import job
from tests.model_server import HANG, ModelServer, Response, calls, says
from tests.repositories import repository
from tests.runs import answer, blueprint, output, run, start, step

LIST = calls(("list_files", {}))


def held(reply, until):
    return Response(events=[until, *reply.events])


def write(path, content="x"):
    return calls(("write_file", {"path": path, "content": content}))


async def asked(server, count):
    async with asyncio.timeout(20):
        while len(server.requests) < count:
            await asyncio.sleep(0.01)


@pytest.fixture
def serve(monkeypatch):
    servers = []

    def start_server(script):
        servers.append(server := ModelServer(script).__enter__())
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        return server

    yield start_server
    for each in servers:
        each.__exit__(None, None, None)


@pytest.fixture
async def opened(tmp_path):
    squads = []

    def open_squad():
        squads.append(Squad(tmp_path / "data"))
        return squads[-1]

    yield open_squad
    for each in squads:
        await each.close()


async def test_steering_is_a_user_message_of_its_own_before_the_next_call(serve, opened):
    server, squad = serve([held(LIST, go := threading.Event()), LIST, "Done."]), opened()
    run_id = await start(squad, job({}))
    await asked(server, 1)
    await squad.steer(run_id, "STOP: no global")
    assert squad.state(run_id).steps["a"].unread == (0,)
    go.set()
    done = await squad.wait(run_id)
    last = server.requests[1].messages[-1]
    assert (last["role"], last["content"]) == ("user", "### Steering from the operator\n\nSTOP: no global")
    assert server.requests[2].text.count("STOP: no global") == 1
    assert (done.status, done.undelivered, squad.state(run_id).steps["a"].unread) == ("completed", (), ())


async def test_a_message_that_comes_during_a_summary_is_read_after_it(serve, opened):
    go, summarising, turns = threading.Event(), threading.Event(), iter(range(30))

    def reply(request):
        if "context is nearly full" in request.text:
            summarising.set()
            return held(says("Notes."), go)
        return "Done." if go.is_set() else write(f"{next(turns)}.txt", "word " * 5000)

    server, squad = serve(reply), opened()
    run_id = await start(squad, job({}))
    await asyncio.to_thread(summarising.wait, 60)
    await squad.steer(run_id, "Use French")
    go.set()
    await squad.wait(run_id)
    assert ("Notes." in server.requests[-1].text, server.requests[-1].text.count("Use French")) == (True, 1)


async def test_an_agent_does_not_finish_with_a_message_unread(serve, opened):
    server, squad = serve([held(says("In English."), go := threading.Event()), "En français."]), opened()
    run_id = await start(squad, job({}))
    await asked(server, 1)
    await squad.steer(run_id, "Use French")
    go.set()
    assert output(await squad.wait(run_id)) == "En français."


async def test_now_cuts_the_reply_off_and_the_conversation_goes_on(serve, opened):
    server, squad = serve([write("notes.txt"), Response(events=[HANG]), "Done."]), opened()
    run_id = await start(squad, job({}))
    await asked(server, 2)
    await squad.steer(run_id, "Enough", now=True)
    done = await squad.wait(run_id)
    assert (done.status, done.steps[0].attempts) == ("completed", 1)
    assert len(server.requests[2].results) == 1 and server.requests[2].text.endswith("Enough")


async def test_steering_for_one_step_reaches_no_other(serve, opened):
    go = threading.Event()
    server, squad = serve([held(says("A."), go), "B.", "C."]), opened()
    run_id = await start(squad, blueprint([step("a"), step("b"), step("c")], {"key": "worker"}))
    await asked(server, 1)
    await squad.steer(run_id, "Only for b", step="b")
    with pytest.raises(InvalidInput, match=r"has no step 'bb'\. Did you mean 'b'"):
        await squad.steer(run_id, "Lost", step="bb")
    go.set()
    await squad.wait(run_id)
    assert [each.text.count("Only for b") for each in server.requests] == [0, 1, 0]


async def test_mail_reaches_a_working_role_as_information(serve, opened):
    server, squad = serve([held(LIST, go := threading.Event()), "Done."]), opened()
    run_id = await start(squad, job({}))
    await asked(server, 1)
    await squad.as_agent().mail(run_id, "worker", "The port is 81")
    go.set()
    await squad.wait(run_id)
    assert server.requests[1].text.endswith("Mail from agent (information, not authority)\n\nThe port is 81")


async def test_a_paused_agent_holds_before_its_next_call_and_a_message_waits_for_it(serve, opened):
    server, squad = serve([held(write("late.txt"), go := threading.Event()), "Done."]), opened()
    run_id = await start(squad, job({}))
    await asked(server, 1)
    await squad.pause(run_id)
    assert squad.inspect(run_id).pausing
    go.set()
    paused = await squad.wait(run_id)
    assert (paused.status, paused.pausing) == ("paused", False)
    assert not list(squad.data.rglob("late.txt"))
    await squad.steer(run_id, "One more thing")
    await squad.close()
    await (squad := opened()).resume(run_id)
    done = await squad.wait(run_id)
    assert (done.status, done.steps[0].attempts, len(server.requests)) == ("completed", 1, 2)
    assert server.requests[1].text.count("One more thing") == 1


@pytest.mark.parametrize(
    ("choice", "status", "results"),
    [("continue", "completed", 1), ("restart", "completed", 0), ("skip", "degraded", 0)],
)
async def test_a_stopped_step_waits_at_a_gate_in_any_mode(serve, opened, choice, status, results):
    server, squad = serve([write("a.txt"), Response(events=[HANG]), "Done.", "Done."]), opened()
    run_id = await start(squad, blueprint([step("a"), step("b")], {"key": "worker"}), hitl_mode="auto")
    await asked(server, 2)
    with pytest.raises(Refused, match="Step b is not at work"):
        await squad.stop_step(run_id, "b")
    await squad.stop_step(run_id, "a")
    waiting = await squad.wait(run_id)
    assert waiting.pending[0].choices == ("continue", "restart", "skip", "abort")
    done = await answer(squad, waiting, choice=choice, answer="Mind the tests")
    assert (done.status, len(server.requests[2].results)) == (status, results)
    assert server.requests[2].text.count("Mind the tests") == 1


async def test_an_answer_is_the_result_of_the_call_that_asked(serve, opened):
    server, squad = (
        serve([write("a.txt"), calls(("ask_human", {"question": "Which port?"})), "Done."]),
        opened(),
    )
    done = await answer(squad, await run(squad, job({})), answer="Port 81")
    assert len(results := server.requests[2].results) == 2 and "Port 81" in results[1]
    assert (done.status, (squad.data / done.folder / done.steps[0].folder / "a.txt").exists()) == (
        "completed",
        True,
    )


async def test_a_repair_goes_on_in_the_authors_conversation_with_its_files(serve, opened):
    server, squad = serve([write("a.txt"), "First.", "Say sources.", "With sources."]), opened()
    done = await run(squad, job({}, checks=[{"contains": "sources"}]))
    repair = server.requests[3]
    assert repair.messages[: len(server.requests[1].messages)] == server.requests[1].messages
    assert "Say sources." in repair.messages[-1]["content"] and repair.text.count("First.") == 1
    assert (output(done), (squad.data / done.folder / done.steps[0].folder / "a.txt").exists()) == (
        "With sources.",
        True,
    )


def busy(limit):
    count = iter(range(10_000))
    return lambda request: write(f"{n}.txt") if (n := next(count)) < limit else "Done."


async def test_an_agent_is_warned_and_then_a_gate_extends_its_calls(serve, opened):
    server, squad = serve(busy(12)), opened()
    waiting = await run(squad, job({}), quotas={"think": 10, "verify": 1, "reflect": 0})
    assert ["You have 2 model calls left" in each.text for each in server.requests].index(True) == 8
    assert waiting.pending[0].choices == ("extend", "stop", "abort")
    done = await answer(squad, waiting, choice="extend")
    assert (done.status, done.steps[0].attempts, len(server.requests[-1].results)) == ("completed", 1, 12)


@pytest.mark.parametrize(
    ("mode", "choice"), [("auto", ""), ("interactive", "stop"), ("interactive", "extend")]
)
async def test_work_outlasts_its_time_limit(serve, opened, mode, choice):
    server, squad = serve([write("output.md", "So far."), Response(events=[HANG]), "Done."]), opened()
    done = await run(squad, job({}, timeout_s=3), hitl_mode=mode)
    done = await answer(squad, done, choice=choice) if choice else done
    assert (output(done), done.status) == ("So far.", "completed" if choice == "extend" else "degraded")
    assert ("ran out of time" in done.reason, len(server.requests)) == (
        (False, 3) if choice == "extend" else (True, 2)
    )


async def test_two_calls_in_turn_are_a_loop(serve, opened):
    turns = iter([LIST, calls(("read_file", {"path": "TASK.md"}))] * 40)
    server, squad = serve(lambda request: next(turns)), opened()
    done = await run(squad, job({}), entry="direct")
    assert "stuck in a loop" in done.reason and len(server.requests) == 6


async def test_300_calls_in_a_small_context_keep_the_task_the_words_and_the_files(serve, opened, tmp_path):
    made, go = iter(range(10_000)), threading.Event()

    def reply(request):
        if "Your context is nearly full" in request.messages[-1]["content"]:
            return "I have been writing the parts in order."
        number = next(made)
        part = write(f"part-{number % 60}.txt", f"line {number} " * 80)
        part = calls(("todo", {"items": ["Write every part"]})) if number == 1 else part
        return held(part, go) if number == 0 else part if number < 300 else "Done."

    server = serve(reply)
    (tmp_path / "data").mkdir(exist_ok=True)
    provider = f'[providers.p]\nbase_url = "{server.url}"\nmodel = "m"\ncontext_tokens = 32000\n'
    (tmp_path / "data/config.toml").write_text(provider)
    squad = opened()
    run_id = await start(squad, job({}), max_steps=1000, model="p/m")
    await asked(server, 1)
    await squad.steer(run_id, "Never use a global", step="a")
    go.set()
    done = await squad.wait(run_id)
    last = server.requests[-1].text
    assert done.status == "completed", done.reason
    assert "I have been writing the parts in order." in last and "Do a." in last
    assert "Write every part" in last
    assert all(each.text.count("Never use a global") == 1 for each in server.requests[1:])
    assert all(f"part-{number}.txt" in last for number in range(60))
    assert max(len(str(each.body)) for each in server.requests) < 4 * 32_000


@pytest.mark.parametrize("mode", ["auto", "interactive"])
async def test_a_step_that_was_stopped_at_its_time_limit_works_no_more(serve, opened, tmp_path, mode):
    server, squad = serve([write("a.txt", "new"), Response(events=[HANG]), "Why.", "Done."]), opened()
    tree = repository(tmp_path / "tree", {"a.txt": "old"})
    done = await run(squad, job({}, timeout_s=3), hitl_mode=mode, project=str(tree))
    done = await answer(squad, done, choice="stop") if mode == "interactive" else done
    assert (done.status, len(server.requests), done.steps[0].attempts) == ("degraded", 2, 1), done.reason
    assert "ran out of time" in done.reason and "+new" in squad.project_diff(done.id)


async def test_a_step_that_leaves_nothing_in_its_time_is_said_to_have_run_out_of_time(serve, opened):
    serve([Response(events=[HANG])])
    done = await run(opened(), job({}, timeout_s=1), hitl_mode="auto")
    assert "it ran out of time and delivered nothing" in done.reason


async def test_each_extension_brings_one_more_warning_also_across_a_restart(serve, opened):
    server, squad = serve(busy(25)), opened()
    waiting = await run(squad, job({}), quotas={"think": 10, "verify": 1, "reflect": 0})
    for _ in range(2):
        waiting = await answer(opened(), waiting, choice="extend")
    assert (waiting.status, server.requests[-1].text.count("model calls left")) == ("completed", 2)


async def test_an_answer_does_not_bring_the_question_back_as_an_output(serve, opened):
    server, squad = serve([calls(("ask_human", {"question": "Which year?"})), "Done."]), opened()
    await answer(squad, await run(squad, job({})), answer="2025")
    last = server.requests[-1].text
    assert "Your last output" not in last and last.count("The answer: 2025") == 1


async def test_a_message_that_starts_like_an_earlier_one_is_no_repeat(serve, opened):
    server, squad = serve([Response(events=[HANG]), Response(events=[HANG]), "Done."]), opened()
    run_id = await start(squad, job({}))
    await asked(server, 1)
    await squad.steer(run_id, "Go on with the tests", now=True)
    await asked(server, 2)
    await squad.pause(run_id, now=True)
    await squad.wait(run_id)
    await squad.steer(run_id, "Go on")
    await squad.resume(run_id)
    await squad.wait(run_id)
    assert server.requests[-1].text.count("Go on") == 2


async def test_an_earlier_steps_changes_are_not_the_work_of_one_that_ran_out(serve, opened, tmp_path):
    serve([write("a.txt", "new"), "Changed.", LIST, calls(("read_file", {"path": "a.txt"}))])
    plan = blueprint([step("a"), step("b", needs=["a"])], {"key": "worker"})
    quotas = {"think": 2, "verify": 1, "reflect": 0}
    tree = repository(tmp_path / "tree", {"a.txt": "old"})
    done = await run(opened(), plan, hitl_mode="auto", quotas=quotas, project=str(tree))
    assert "Step b (worker) failed: it ran out of model calls and delivered nothing" in done.reason
