"""Runs through a provider's outage, on a clock that runs fast."""

import asyncio
import json
import time

import pytest

from squad_core import Squad
from squad_core.model.plugins import TOPOLOGIES
from squad_core.topologies.review.findings import ReviewState
from tests.backends.agent.agents import job
from tests.conformance.scripts import decision, found
from tests.model_server import ModelServer, calls, error
from tests.providers import Trouble, Turn, serve
from tests.runs import Clock, attempts, blueprint, output, start, step, until, view
from tests.stops import finish


class FastClock:
    """Ten minutes pass in each second, while `hurried`."""

    def __init__(self):
        self.now, self.hurried, self._read = 1_800_000_000.0, True, time.monotonic()

    def __call__(self):
        before, self._read = self._read, time.monotonic()
        self.now += (self._read - before) * (600 if self.hurried else 1)
        return self.now


def answer_for(request):
    """The least that each topology accepts, from what its brief asks for."""
    text = request.text
    if "`VERDICT: PASS`" in text:
        return "It is real.\nVERDICT: PASS"
    if '"severity"' in text:
        return found("a.py:1", "b.py:2")
    if '"action"' in text and "Nothing has been done yet" in text:
        return decision("delegate", role="researcher", task="Do the work.")
    if '"action"' in text:
        return decision("close", summary="Closed.")
    if '"score"' in text or "`score`" in text:
        return '{"score": 0.95, "feedback": "Good."}'
    if 'You set the field "' in text and not request.results:
        field, _, rest = text.partition('You set the field "')[2].partition('" to ')
        value = json.JSONDecoder().raw_decode(rest.removeprefix("the one that fits: "))[0]
        return calls(("set_fields", {"fields": {field: value}}))
    return "The work."


async def approve(squad, waiting):
    await squad.respond(waiting.id, waiting.pending[0].id, choice=waiting.pending[0].choices[0])


@pytest.mark.parametrize("topology", TOPOLOGIES.names())
async def test_five_minutes_without_the_provider_cost_a_run_nothing(data, model, topology):
    async def finished(outage_before):
        clock, down = FastClock(), []
        clock.hurried = False

        def script(request):
            if len(server.requests) == outage_before:
                down.append(clock.now)
            clock.hurried = bool(down) and clock.now < down[0] + 300
            return error(503) if clock.hurried else answer_for(request)

        server = model(script)
        async with Squad(data / str(outage_before), clock=clock) as squad:
            for key in ("researcher", "writer", "reviewer", "planner"):
                squad.add_role({"key": key})
            run_id = await squad.start(
                "Plan the launch", topology=topology, checks=[{"role": "reviewer"}], max_turns=3
            )
            await squad.wait(run_id)
            done = await finish(squad, run_id, approve)
            state = squad.state(run_id)
        found = [each.verdict for each in state.part(ReviewState).findings.values()]
        return (
            (done.status, attempts(done), found, view(done, "manifest.json")["quality"]["repairs"]),
            server,
            down,
        )

    calm, server, _ = await finished(0)
    assert calm[0] == "completed" and (topology != "review" or calm[2] == ["pass", "pass"])
    for call in {1, len(server.requests) - 1, len(server.requests)} - {0}:
        result, _, down = await finished(call)
        assert down and result == calm, f"with an outage at call {call}"


async def test_a_waiting_run_says_for_whom_and_no_timeout_runs(data, model):
    clock, up = Clock(), []
    model(lambda _: "Done." if up else error(429, "Slow down", retry_after=40))
    async with Squad(data, clock=clock) as squad:
        run_id = await start(squad, job({}, timeout_s=1))
        await until(lambda: squad.runs()[0].awaiting)
        wait = squad.inspect(run_id).awaiting
        assert (wait.provider, wait.next_try, "Slow down" in wait.cause) == ("env", clock.now + 40, True)
        await asyncio.sleep(1.2)
        up.append(True)
        clock.now += 40
        done = await squad.wait(run_id)
    assert (done.status, done.awaiting, attempts(done)) == ("completed", None, {"a": 1})


async def test_a_long_outage_pauses_the_run_and_another_process_goes_on_from_its_conversation(data, model):
    replies = [calls(("write_file", {"path": "a.txt", "content": "x"}))]
    server = model(lambda _: replies.pop(0) if replies else error(503))
    async with Squad(data, clock=FastClock()) as squad:
        waiting = await squad.wait(await start(squad, job({}, requires_approval=True)))
        await approve(squad, waiting)
        paused = await squad.wait(waiting.id)
    assert paused.status == "paused" and "provider env has been unavailable for 900 s" in paused.reason
    assert len(server.requests) < 60
    replies.append("Done.")
    async with Squad(data) as squad:
        done = await finish(squad, paused.id)
    assert (done.status, attempts(done)) == ("completed", {"a": 1})
    assert server.requests[-1].results == ["Wrote a.txt (1 characters)."]


async def test_a_provider_that_answered_the_run_and_now_refuses_connections_is_waited_for(data, monkeypatch):
    with ModelServer([calls(("shell", {"command": "true"}))]) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        async with Squad(data) as squad:
            waiting = await squad.wait(await start(squad, job({"bash_permission": "ask"})))
    async with Squad(data, clock=FastClock()) as squad:
        await squad.respond(waiting.id, choice="reject")
        paused = await squad.wait(waiting.id)
    assert paused.status == "paused" and "Cannot reach" in paused.reason


async def test_the_planner_waits_and_pauses_too(data, model):
    up = []
    model(lambda _: json.dumps({"steps": [step("a")]}) if up else error(503))
    async with Squad(data, clock=FastClock()) as squad:
        squad.add_role({"key": "worker"})
        paused = await squad.wait(await squad.start("Do it", planner="llm", outage_s=60))
        assert paused.status == "paused"
        up.append(True)
        await squad.resume(paused.id)
        assert (await squad.wait(paused.id)).pending[0].kind == "spec_review"


async def test_twenty_runs_share_the_waits_of_a_rate_limit_and_all_complete(data, model):
    clock, served, refused = FastClock(), [], []

    def limited(request):
        if sum(each > clock.now - 30 for each in served) >= 20:
            refused.append(clock.now)
            return error(429)
        served.append(clock.now)
        return (
            "Done." if len(request.results) == 2 else calls(("list_files", {"offset": len(request.results)}))
        )

    model(limited)
    async with Squad(data, clock=clock) as squad:
        clock.hurried = False
        runs = [await start(squad, job({})) for _ in range(20)]
        await until(lambda: len(refused) > 5)
        clock.hurried = True
        assert [(await squad.wait(each)).status for each in runs] == ["completed"] * 20
    assert len(served) == 60


async def test_while_a_provider_is_down_one_call_tries_for_all(data, model, monkeypatch):
    # The next in line gets a try after this much real time, if the first has had no answer.
    monkeypatch.setattr("squad_core.llm.outages.FIRST_WAIT_S", 25)
    clock = Clock()
    server = model(lambda _: error(429, retry_after=30))
    async with Squad(data, clock=clock) as squad:
        run_id = await start(
            squad, blueprint([step(name, needs=[]) for name in "abcdefgh"], {"key": "worker"})
        )
        await until(lambda: len(squad.state(run_id).provider_waits) == 8)
        before = len(server.requests)
        clock.now += 30
        await until(
            lambda: (
                {each.next_try for each in squad.state(run_id).provider_waits.values()} == {clock.now + 30}
            )
        )
        assert len(server.requests) == before + 1


@pytest.mark.parametrize("trouble", [Trouble.OVERLOADED, Trouble.NO_CREDIT])
async def test_a_fallback_answers_and_the_log_and_usage_name_it(data, trouble):
    first_script = iter([Turn(calls=[("list_files", {})])])
    with (
        serve("anthropic", lambda _: next(first_script, trouble)) as first,
        serve("deepseek", ["Done."]) as second,
    ):
        data.mkdir()
        (data / "config.toml").write_text(
            "".join(
                f'[providers.{each.kind}]\nkind = "{each.kind}"\nbase_url = "{each.url}"\n'
                f'api_key = "{each.key}"\nmodel = "{each.model}"\nfallback = ["deepseek/{second.model}"]\n'
                for each in (first, second)
            )
        )
        async with Squad(data) as squad:
            done = await squad.wait(await start(squad, job({})))
            used = squad.state(done.id).usage_by_model
    assert (output(done), list(used), second.refused) == ("Done.", [first.model, second.model], [])
    log = (data / "runs" / done.id / done.steps[0].folder / "execution.log").read_text()
    assert f"The fallback deepseek/{second.model} answered." in log


@pytest.mark.parametrize("refusal", [error(401), error(429, code="credit_balance_exhausted")])
async def test_what_needs_a_person_fails_at_once(data, model, refusal):
    model([refusal])
    async with Squad(data) as squad:
        assert (await squad.wait(await start(squad, job({})))).status == "failed"
