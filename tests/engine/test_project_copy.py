"""A run's copy of its project holds what finished steps made, and unfinished work that will go on."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.outcomes import Failed
from squad_core.model.steps import Check
from tests.backends.agent.agents import begin, decide, job, sh
from tests.model_server import calls, error
from tests.repositories import BUGGY, FIXED, TESTS, repository
from tests.runs import blueprint, leaves, output, run, scripted, start, step

WORKER = {"key": "worker"}
FIX = calls(("write_file", {"path": "calc.py", "content": FIXED}))


def added(result):
    lines = Path(result.folder, "changes.patch").read_text().splitlines()
    return [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++")]


def append(assignment, name, text):
    with (assignment.project_copy / name).open("a") as file:
        file.write(f"{text}\n")


async def test_a_retry_starts_without_the_failed_starts_changes_which_are_kept_apart(squad, tmp_path):
    async def work(assignment):
        append(assignment, "log.txt", f"try {assignment.attempt}")
        return Failed(reason="Busy", transient=True) if assignment.attempt == 1 else "Done."

    squad.add_role(WORKER, work)
    done = await run(squad, blueprint([step("a")], WORKER), project=repository(tmp_path / "repo"))
    (kept,) = Path(done.folder, "discarded").iterdir()
    assert (added(done), "+try 1" in kept.read_text()) == (["try 2"], True)


async def test_a_step_that_was_cut_off_starts_over_on_the_last_snapshot(data, tmp_path):
    begun = asyncio.Event()

    async def work(assignment):
        append(assignment, "log.txt", "once")
        if not begun.is_set():
            begun.set()
            await asyncio.Future()
        return "Done."

    async with Squad(data) as squad:
        squad.add_role(WORKER, work)
        run_id = await start(squad, blueprint([step("a")], WORKER), project=repository(tmp_path / "repo"))
        await begun.wait()
    async with Squad(data) as squad:
        squad.add_role(WORKER, work)
        await squad.resume(run_id)
        assert added(await squad.wait(run_id)) == ["once"]


async def test_a_retry_leaves_alone_what_a_step_beside_it_has_written(squad, tmp_path):
    written, retried = asyncio.Event(), asyncio.Event()

    async def work(assignment):
        append(assignment, assignment.step.writes[0], f"{assignment.step.id} {assignment.attempt}")
        if assignment.step.id == "slow":
            written.set()
            await retried.wait()
        elif assignment.attempt == 1:
            await written.wait()
            return Failed(reason="Busy", transient=True)
        retried.set()
        return "Done."

    squad.add_role(WORKER, work)
    steps = [step(name, writes=[f"{name}.txt"], needs=[]) for name in ("flaky", "slow")]
    done = await run(squad, blueprint(steps, WORKER), project=repository(tmp_path / "repo"))
    assert added(done) == ["flaky 2", "slow 1"]


async def test_what_the_projects_tests_write_is_not_in_the_patch(squad, tmp_path):
    async def work(assignment):
        append(assignment, "log.txt", "work")
        return "Done."

    littering = {"calc.py": FIXED, "test_calc.py": f"{TESTS}\nopen('litter.txt', 'a').write('litter')\n"}
    squad.add_role(WORKER, work)
    done = await run(squad, blueprint([step("a")], WORKER), project=repository(tmp_path / "repo", littering))
    assert (done.status, added(done)) == ("completed", ["work"])


async def test_checks_never_pass_on_a_change_that_is_not_in_the_patch(data, model, tmp_path):
    model(["Looked.", FIX, error(401)])
    plan = blueprint([step("a"), step("b", critical=False)], WORKER)
    fixed = Check(command=["grep", "-q", "a + b", "calc.py"])
    async with Squad(data) as squad:
        done = await run(squad, plan, project=repository(tmp_path / "repo"), evolve=False)
        assert (done.status, Path(done.folder, "project/calc.py").read_text()) == ("degraded", BUGGY)
        Path(done.folder, "project/calc.py").write_text(FIXED)
        assert [each.passed for each in await squad.check(done.id, [fixed])] == [False]


@pytest.mark.parametrize(
    ("critical", "remembered", "left"), [(True, 1, FIXED), (False, 0, BUGGY)], ids=["kept", "gone"]
)
async def test_a_retried_agent_remembers_its_changes_only_if_they_are_still_there(
    data, model, tmp_path, critical, remembered, left
):
    server = model([FIX, error(401), error(401)])
    plan = blueprint([step(name, critical=critical, needs=[]) for name in "ab"], WORKER)
    async with Squad(data) as squad:
        failed = await run(squad, plan, project=repository(tmp_path / "repo"), evolve=False)
        server.script[:], asked = ["Done.", "Done."], len(server.requests)
        await squad.retry(failed.id)
        await squad.wait(failed.id)
    assert sum(len(each.results) for each in server.requests[asked:]) == remembered
    assert Path(failed.folder, "project/calc.py").read_text() == left


async def test_a_file_that_a_power_cut_emptied_is_written_again_and_unfinished_work_stays(
    data, model, tmp_path
):
    model([calls(("write_file", {"path": "b.txt", "content": ""})), sh("echo new > c.txt"), "Done."])
    project = repository(tmp_path / "repo", {"a.txt": "one\n", "b.txt": "two\n"})
    waiting = await begin(data, job({"bash_permission": "ask"}), project=project)
    copy = Path(waiting.folder, "project")
    before = (copy / "a.txt").stat()
    os.truncate(copy / "a.txt", 0)
    os.utime(copy / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    done = await decide(data, waiting, "once")
    assert [(copy / f"{name}.txt").read_text() for name in "abc"] == ["one\n", "", "new\n"]
    assert "a.txt" not in Path(done.folder, "changes.patch").read_text()


async def test_the_patch_and_the_checks_are_of_the_best_draft(squad, tmp_path):
    async def draft(assignment):
        (assignment.project_copy / "draft.txt").write_text(f"draft {assignment.attempt}\n")
        return f"draft {assignment.attempt}"

    squad.add_role(WORKER, draft)
    scores = (leaves(fields={"score": each}) for each in (0.2, 0.6, 0.4))
    judge = scripted("judge", *scores, tool_profile="read")
    plan = blueprint([step("a"), step("b", "judge")], WORKER, judge, topology="evaluator_optimizer")
    checks = [{"command": ["grep", "-q", "draft 2", "draft.txt"]}]
    done = await run(squad, plan, project=repository(tmp_path / "repo"), checks=checks, hitl_mode="auto")
    assert (done.status, output(done), added(done)) == ("degraded", "draft 2", ["draft 2"])


def slow_at_first():
    """A role whose first start writes half.txt and never ends, and the event that says it has."""
    begun = asyncio.Event()

    async def work(assignment):
        if not begun.is_set():
            append(assignment, "half.txt", "half")
            begun.set()
            await asyncio.Future()
        return "Done."

    return work, begun


@pytest.mark.parametrize("stop", ["close", "pause", "cancel"])
async def test_an_edit_after_an_orderly_stop_is_kept_and_the_steps_half_is_not(data, tmp_path, stop):
    work, begun = slow_at_first()
    async with Squad(data) as squad:
        squad.add_role(WORKER, work)
        project = repository(tmp_path / "repo", {"a.txt": "one"})
        run_id = await start(squad, blueprint([step("a")], WORKER), project=project)
        await begun.wait()
        if stop != "close":
            await (squad.cancel(run_id) if stop == "cancel" else squad.pause(run_id, now=True))
    Path(squad.folder(run_id), "project/mine.py").write_text("mine = 1\n")
    async with Squad(data) as squad:
        squad.add_role(WORKER, work)
        await (squad.retry if stop == "cancel" else squad.resume)(run_id)
        done = await squad.wait(run_id)
    assert (done.status, added(done)) == ("completed", ["mine = 1"])


async def test_after_a_kill_the_reason_and_an_event_name_what_was_set_aside(data, tmp_path):
    work, begun = slow_at_first()
    async with Squad(data) as squad:
        squad.add_role(WORKER, work)
        project = repository(tmp_path / "repo", {"a.txt": "one"})
        run_id = await start(squad, blueprint([step("a")], WORKER), project=project)
        await begun.wait()
        killed = shutil.copytree(squad.folder(run_id), tmp_path / "killed/runs" / run_id)
    (killed / "project/mine.py").write_text("mine = 1\n")
    async with Squad(tmp_path / "killed") as squad:
        squad.add_role(WORKER, work)
        await squad.resume(run_id)
        done = await squad.wait(run_id)
    (kept,) = (killed / "discarded").iterdir()
    notice = f"Changes to half.txt, mine.py were set aside in discarded/{kept.name}."
    assert "+mine = 1" in kept.read_text()
    assert notice in done.reason and f'"text":"{notice}"' in (killed / "events.jsonl").read_text()


async def test_a_discarded_change_that_the_operator_makes_again_is_their_edit(squad, tmp_path):
    async def work(assignment):
        if assignment.step.id == "a":
            return "Looked."
        append(assignment, "half.txt", "half")
        return Failed(reason="No", gave_up=True)

    squad.add_role(WORKER, work)
    plan = blueprint([step("a"), step("b", critical=False)], WORKER)
    done = await run(squad, plan, project=repository(tmp_path / "repo"))
    assert "half.txt were set aside" in done.reason
    Path(done.folder, "project/half.txt").write_text("half\n")
    assert squad.project_changes(done.id)[1] == [("half.txt", "added")]
