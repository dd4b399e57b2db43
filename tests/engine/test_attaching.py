"""Files that the operator gives a run after it began, and the one path of a file that a step made."""

import asyncio
import threading
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.errors import Forbidden, InvalidInput, Refused
from squad_core.storage.manifest import linked_file
from tests.backends.agent.agents import job
from tests.model_server import calls
from tests.repositories import contents, repository, write
from tests.runs import answer, attempts, blueprint, brief, folder, run, start, step, until

WORKER = {"key": "worker"}
PICTURE = b"\x89PNG\r\n\x1a\n\0" + bytes(range(256)) * 400


def reading(*paths):
    return calls(*(("read_file", {"path": each}) for each in paths))


async def test_an_agent_that_asks_for_a_file_is_given_it(data, model, tmp_path):
    server = model(
        [calls(("ask_human", {"question": "Where are the sales?"})), reading("materials/销售.txt"), "Done."]
    )
    write(tmp_path, {"销售.txt": "Sales were 42."})
    async with Squad(data) as squad:
        waiting = await run(squad, job({}), evolve=False)
        await squad.attach(waiting.id, [tmp_path / "销售.txt"])
        assert (await squad.wait(waiting.id)).pending == waiting.pending
        done = await answer(squad, waiting, answer="Attached.")
    assert server.requests[1].text.count("I have added to the materials:\n- materials/销售.txt") == 1
    assert done.status == "completed" and "Sales were 42." in server.requests[2].results[-1]


async def test_a_working_agent_on_a_project_reads_the_first_material_that_its_run_gets(data, model, tmp_path):
    attached, replies = threading.Event(), [reading("calc.py"), reading("materials/spec.txt"), "Done."]
    server = model(lambda request: attached.wait() and replies.pop(0))
    async with Squad(data) as squad:
        run_id = await start(
            squad, job({}), project=repository(tmp_path / "repo", {"calc.py": "1"}), evolve=False
        )
        await until(lambda: server.requests)
        await squad.attach(run_id, [write(tmp_path / "more", {"spec.txt": "Use sums."})])
        attached.set()
        done = await squad.wait(run_id)
    assert (done.status, attempts(done)) == ("completed", {"a": 1})
    assert "Use sums." in server.requests[-1].results[-1]


async def test_namesakes_are_kept_apart_and_reach_later_steps_forks_and_revisions(squad, tmp_path):
    old, new, newer, newest = (
        write(tmp_path / each, {"a.txt": f"The {each} text."}) / "a.txt" for each in "wxyz"
    )
    waiting = await run(squad, blueprint([step("a"), step("b", requires_approval=True)]), materials=[old])
    await asyncio.gather(squad.attach(waiting.id, [new]), squad.attach(waiting.id, [newer]))
    done = await answer(squad, waiting, choice="approve")
    fork = await squad.wait(await squad.fork(done.id, step="a"))
    revision = await squad.wait(await squad.revise(done.id, "Use this too.", materials=[newest]))
    await answer(squad, revision, choice="approve")
    for result, name, texts in ((done, "b", "wxy"), (fork, "a", "wxy"), (revision, "revise", "wxyz")):
        assert [each for each in "wxyz" if f"The {each} text." in brief(result, name)] == list(texts)
    assert "I have added to the materials:\n- materials/a-4.txt" in brief(revision, "revise")


async def test_what_cannot_be_attached_is_refused_and_leaves_nothing(squad, tmp_path):
    waiting = await run(squad, blueprint([step("a", requires_approval=True)]))
    (tmp_path / "empty").mkdir()
    file = write(tmp_path, {"a.txt": "a"}) / "a.txt"
    for paths, problem in (
        ([file, tmp_path / "none"], "cannot be used"),
        ([tmp_path / "empty"], "no file to attach"),
    ):
        with pytest.raises(InvalidInput, match=problem):
            await squad.attach(waiting.id, paths)
    async with Squad(squad.data, actor="agent") as agent:
        with pytest.raises(Forbidden):
            await agent.attach(waiting.id, [file])
    await answer(squad, waiting, choice="approve")
    with pytest.raises(Refused, match="Give them to a revision"):
        await squad.attach(waiting.id, [file])
    assert not Path(waiting.folder, "context/materials").exists()


async def test_a_file_has_one_path_for_later_steps_revisions_and_the_export(data, model, tmp_path):
    async def draw(assignment):
        write(assignment.folder, {"图/销售 1.png": PICTURE, "sums.csv": "sum\n42\n"})
        return "Drawn."

    report = "![Sales](<图/销售 1.png>) and [the sums](sums.csv), but not [this](../journal.jsonl)."
    server = model([reading("sums.csv"), report, reading("sums.csv"), f"{report} Again."])
    async with Squad(data) as squad:
        squad.add_role({"key": "analyst"}, draw)
        plan = blueprint([step("draw", "analyst"), step("write")], {"key": "analyst"}, WORKER)
        done = await run(squad, plan, evolve=False)
        revision = await squad.wait(await squad.revise(done.id, "Again."))
        for result in (done, revision):
            squad.export(result.id, to := tmp_path / result.id)
            exported = contents(to)
            assert (exported["图/销售 1.png"], exported["sums.csv"]) == (PICTURE, b"sum\n42\n")
            assert linked_file(result.folder, squad.state(result.id), "../journal.jsonl") is None
    assert ["42" in server.requests[at].results[-1] for at in (1, 3)] == [True, True]
    assert (folder(done, "write") / "inputs/draw/图/销售 1.png").samefile(
        folder(done, "draw") / "图/销售 1.png"
    )


async def test_a_working_agent_can_query_the_first_table_that_its_run_gets(data, model, tmp_path):
    attached = threading.Event()
    replies = [calls(("list_files", {})), calls(("query_data", {"sql": "SELECT sum(n) FROM costs"})), "Done."]
    server = model(lambda request: attached.wait() and replies.pop(0))
    async with Squad(data) as squad:
        run_id = await start(squad, job({}), evolve=False)
        await until(lambda: server.requests)
        await squad.attach(run_id, [write(tmp_path / "more", {"costs.csv": "n\n40\n2\n"})])
        attached.set()
        await squad.wait(run_id)
    assert ["query_data" in str(each.body["tools"]) for each in server.requests] == [False, True, True]
    assert "| 42 |" in server.requests[-1].results[-1]
