"""Random runs against two promises: `completed` is true, and what the operator said or edited stands."""

import asyncio
import itertools
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from squad_core import Squad
from squad_core.model.outcomes import Done, Failed
from squad_core.model.usage import Usage
from tests.faults.examples import examples
from tests.model_server import ModelServer, calls, error
from tests.runs import blueprint, folder, output, start, step, view

WAYS = ["good"] * 5 + ["unmarked", "empty", "cut short", "cut short and empty", "broken", "busy", "gave up"]
FIELDS = [{}, {}, {"critical": False}, {"checks": [{"contains": "MARK"}]}, {"loop": {"max_iterations": 2}}]


@st.composite
def graphs(draw, fields):
    names = [f"s{number}" for number in range(draw(st.integers(1, 5)))]
    return [
        step(name, needs=draw(st.lists(st.sampled_from(names[:at]), unique=True, max_size=2)) if at else [])
        | draw(st.sampled_from(fields))
        for at, name in enumerate(names)
    ]


async def end_somehow(data, steps, ways, options, retries):
    """What each step last did is noted here, apart from anything that the engine records."""
    did, plays = {}, itertools.cycle(ways)

    async def work(assignment):
        way = did[assignment.step.id] = next(plays)
        assignment.spend("model", Usage(input_tokens=10))
        return {
            "good": Done(output="MARK"),
            "unmarked": Done(output="Something."),
            "empty": Done(output=" "),
            "cut short": Done(output="MARK, half", cut_short="Half way."),
            "cut short and empty": Done(cut_short="Nowhere."),
            "broken": Failed(reason="It broke"),
            "busy": Failed(reason="It is busy", transient=True),
            "gave up": Failed(reason="It cannot be done", gave_up=True),
        }[way]

    async with Squad(data) as squad:
        squad.add_role({"key": "worker"}, work)
        run_id = await start(squad, {"key": "job", "steps": steps}, hitl_mode="auto", evolve=False, **options)
        for _ in range(retries):
            await squad.wait(run_id)
            if squad.runs()[0].retryable:
                await squad.retry(run_id)
        ended = await squad.wait(run_id)
        last_event = [each async for each in squad.events(run_id)][-1]

    def fell_short(each):
        good = ("good", "cut short") if each.get("checks") else ("good", "unmarked")
        return did.get(each["id"]) not in good or "loop" in each

    short = {each["id"] for each in steps if fell_short(each)}
    if ended.status == "completed":
        assert not short and not ended.shortfalls
        assert not options["checks"] or "MARK" in output(ended)
    elif ended.status == "degraded" and "Stopped at" not in ended.reason:
        assert short == {each.step for each in ended.shortfalls} != set()
    named = [each.model_dump() for each in ended.shortfalls]
    assert named == last_event.data.get("shortfalls", []) == view(ended, "manifest.json")["shortfalls"]
    assert all((each.step or each.text) in ended.reason for each in ended.shortfalls)


@examples(150)
@given(
    graphs(FIELDS),
    st.lists(st.sampled_from(WAYS), min_size=1, max_size=8),
    st.fixed_dictionaries(
        {"checks": st.sampled_from([[], [{"contains": "MARK"}]]), "repair_budget": st.integers(0, 2)},
        optional={"max_tokens": st.integers(10, 80), "max_total_steps": st.integers(1, 8)},
    ),
    st.integers(0, 2),
)
def test_completed_means_that_every_step_delivered_and_every_check_passed(steps, ways, options, retries):
    with tempfile.TemporaryDirectory() as data:
        asyncio.run(end_somehow(data, steps, ways, options, retries))


async def talk_through(data, steps, deeds, troubles):
    """Each request must hold all that was said before its step's conversation opened, or to that step itself."""
    said, edits, must_hold, missed = [], {}, {}, []
    troubles, numbers = iter(troubles), itertools.count()
    needs = {each["id"]: each["needs"] for each in steps}

    def agent(request):
        if "tools" not in request.body:
            return "Try again."
        name = (
            request.messages[1]["content"].rpartition("## Your task\n\nDo ")[2].partition(".")[0] or "revise"
        )
        if len(request.messages) == 2:
            must_hold[name] = [*said, *(edits[each] for each in needs.get(name, ()) if each in edits)]
        missed.extend((name, each) for each in must_hold.get(name, said) if each not in request.text)
        page = calls(("read_file", {"path": "materials/book.txt", "offset": next(numbers) % 50}))
        return {
            "read": page,
            "overflow": error(400, code="context_length_exceeded") if request.results else page,
            "shell": calls(("shell", {"command": f"echo {next(numbers)}"})),
            "unmarked": "Not yet.",
            "done": "MARK",
        }[next(troubles, "done")]

    def new_words():
        said.append(
            f"Words {next(numbers)} of the operator, "
            + "at some length, " * 6
            + "so that they could be trimmed."
        )
        return said[-1]

    (book := Path(data, "book.txt")).write_text("The vans left at dawn.\n" * 2000)
    with ModelServer(agent) as server:
        squad = Squad(Path(data, "data"))
        squad.save_setting(("providers", "p"), {"base_url": server.url, "model": "m", "context_tokens": 8000})
        plan = blueprint(steps, {"key": "worker", "bash_permission": "ask"})
        run_id = await start(squad, plan, materials=[book], max_parallel=1, repair_budget=9, evolve=False)
        for deed in [*deeds, *["go on"] * 60]:
            run = await squad.wait(run_id)
            finished = [each.id for each in run.steps if each.status == "completed"]
            if deed == "restart":
                await squad.close()
                squad = Squad(squad.data)
            elif run.status.ended and deed == "revise" and run.deliverable:
                run_id = await squad.revise(run_id, new_words())
            elif run.status.ended:
                continue
            elif deed == "steer":
                await squad.steer(run_id, new_words())
            elif deed == "fork":
                run_id = await squad.fork(run_id, instruction=new_words())
            elif deed == "edit" and finished:
                edits[finished[-1]] = f"MARK, edit {next(numbers)} by hand."
                (folder(run, finished[-1]) / "output.md").write_text(edits[finished[-1]])
            elif (gate := run.pending[0]).kind == "permission":
                must_hold.setdefault(gate.step, []).append(note := new_words())
                await squad.respond(run_id, gate.id, choice="reject", answer=note)
            else:
                await squad.respond(run_id, gate.id, choice="approve", answer=new_words())
        await squad.close()
    assert run.status.ended and not missed


@examples(40)
@given(
    graphs([{}, {"requires_approval": True}, {"requires_approval": True, "checks": [{"contains": "MARK"}]}]),
    st.lists(st.sampled_from(["go on", "go on", "steer", "edit", "fork", "revise", "restart"]), max_size=14),
    st.lists(
        st.sampled_from(["read"] * 4 + ["overflow", "shell", "shell", "unmarked", "done", "done"]),
        max_size=25,
    ),
)
def test_what_the_operator_said_or_edited_reaches_every_later_request(steps, deeds, troubles):
    with tempfile.TemporaryDirectory() as data:
        asyncio.run(talk_through(data, steps, deeds, troubles))
