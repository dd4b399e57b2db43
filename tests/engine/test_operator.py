"""What the operator says or edits stands."""

import asyncio
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.errors import InvalidInput
from tests.backends.agent.agents import begin, decide, job, sh
from tests.conformance.scripts import found, review_plan
from tests.model_server import calls, error
from tests.quality.test_loop import AGENT, editor, writes
from tests.repositories import BUGGY, FIXED, repository
from tests.runs import (
    answer,
    blueprint,
    brief,
    folder,
    leaves,
    output,
    run,
    scripted,
    start,
    step,
    until,
    view,
)
from tests.stops import check_every_stop

GATED = [step("a"), step("b", requires_approval=True)]


@pytest.mark.parametrize("text", ["改过的 draft", "long " * 100_000], ids=["small", "large"])
async def test_an_edit_of_a_finished_step_is_what_later_steps_and_the_manifest_have(squad, text):
    worker = scripted(
        "worker", {"output": "The draft.", "files": {"data.csv": "1", "old.txt": "x"}}, "Final."
    )
    waiting = await run(squad, blueprint(GATED, worker))
    (folder(waiting, "a") / "output.md").write_text(text)
    (folder(waiting, "a") / "output.md~").write_text("An editor's backup.")
    (folder(waiting, "a") / "data.csv").write_text("2")
    (folder(waiting, "a") / "old.txt").unlink()
    done = await answer(squad, waiting, choice="approve")
    assert text[:50] in brief(done, "b") and "The draft." not in brief(done, "b")
    assert (folder(done, "b") / "inputs/a/data.csv").read_text() == "2"
    assert view(done, "manifest.json")["edits"] == [
        {"step": "a", "paths": ["output.md", "data.csv", "old.txt"]}
    ]
    assert (squad.verify(done.id).changed, squad.verify(done.id).missing) == ((), ())


async def test_an_edit_at_a_quality_gate_is_delivered_and_outlives_its_file(squad):
    waiting = await run(squad, blueprint([step("a")], checks=[{"contains": "Sources"}]), repair_budget=0)
    (folder(waiting, "a") / "output.md").write_text("Mended by hand. Sources: none.")
    done = await answer(squad, waiting, choice="approve")
    assert output(done) == squad.state(done.id).output_of("a") == "Mended by hand. Sources: none."


async def test_an_edit_is_taken_on_a_resume_and_into_a_fork(squad):
    done = await run(squad, blueprint([step("a"), step("b")]))
    (folder(done, "a") / "output.md").write_text("By hand.")
    assert "By hand." in brief(await squad.wait(await squad.fork(done.id, step="b")), "b")
    waiting = await run(squad, blueprint(GATED))
    await squad.pause(waiting.id)
    await answer(squad, waiting, choice="approve")
    (folder(waiting, "a") / "output.md").write_text("While paused.")
    await squad.resume(waiting.id)
    assert "While paused." in brief(await squad.wait(waiting.id), "b")


async def test_an_edit_that_cannot_be_read_is_refused_and_the_gate_stays(squad):
    plan = review_plan([found("a.py:1"), found("b.py:2")])
    plan["steps"][1]["requires_approval"] = True
    waiting = await run(squad, plan, topology="review", review_verify_role="checker")
    (folder(waiting, "find-0") / "output.md").write_text("[{oops")
    with pytest.raises(InvalidInput, match="Your edit"):
        await squad.respond(waiting.id, choice="approve")
    assert squad.inspect(waiting.id).pending


async def test_an_edit_of_the_projects_copy_is_checked_and_in_the_patch(squad, tmp_path):
    editor(squad, {"notes.txt": "By the agent."}, {})
    project = repository(tmp_path / "repo")
    waiting = await run(squad, blueprint(GATED), "Make test_add pass", project=project)
    Path(waiting.folder, "project/calc.py").write_text(FIXED)
    done = await answer(squad, waiting, choice="approve")
    assert (done.status, view(done, "manifest.json")["edits"]) == (
        "completed",
        [{"step": None, "paths": ["calc.py"]}],
    )
    assert "edited the project by hand: calc.py" in brief(done, "b")
    assert squad.apply(done.id) == ["calc.py", "notes.txt"]


async def test_their_edit_beside_an_agents_unfinished_work_outlives_that_work(data, model, tmp_path):
    model(["Looked.", writes("half.txt", "Half done."), sh("true"), calls(("give_up", {"reason": "No"}))])
    plan = blueprint([step("a"), step("b", critical=False)], AGENT | {"bash_permission": "ask"})
    waiting = await begin(data, plan, project=repository(tmp_path / "repo", {"calc.py": BUGGY}), evolve=False)
    Path(waiting.folder, "project/calc.py").write_text(FIXED)
    patch = Path((await decide(data, waiting, "reject")).patch).read_text()
    assert "a + b" in patch and "half.txt" not in patch


async def test_an_answer_comes_first_in_every_later_brief_however_full_the_blackboard(squad, tmp_path):
    asker = scripted("asker", leaves(gaps=[{"question": "Which regions?", "blocking": True}]), "Done.")
    noter = scripted("noter", leaves(facts=[{"text": f"Fact {n}"} for n in range(320)]))
    plan = blueprint([step("a", "asker"), step("b", "noter"), step("c")], asker, noter, scripted("worker"))

    async def operator(squad, waiting):
        await squad.respond(waiting.id, answer="Only Europe")

    done = await answer(squad, await run(squad, plan), answer="Only Europe")
    assert (
        "## Inputs\n\n### The operator, at a gate\n\nAsked: Which regions?\nTheir answer: Only Europe"
        in brief(done, "c")
    )
    await check_every_stop(squad, done, tmp_path, operator)


async def test_a_refusal_and_its_note_stay_through_trims_and_a_restart(data, model, tmp_path):
    note = "Never touch the production database, " + "and I mean it, " * 10 + "ever."
    (book := tmp_path / "book.txt").write_text("The vans left at dawn.\n" * 20_000)
    reads = [calls(("read_file", {"path": "materials/book.txt", "offset": n * 16_000})) for n in range(16)]
    server = model([sh("dropdb prod"), *reads, error(400, code="context_length_exceeded"), "Done."])
    waiting = await begin(data, job({"bash_permission": "ask"}), materials=[book])
    await decide(data, waiting, "reject", answer=note)
    assert "removed to save room" in server.requests[-2].text and len(server.requests[-1].messages) == 2
    assert all(note in each.text for each in server.requests[1:])
    assert "Refused: dropdb prod" in server.requests[-1].text


async def test_a_note_beside_an_approval_reaches_the_agent(data, model):
    server = model([sh("true"), "Done."])
    await decide(data, await begin(data, job({"bash_permission": "ask"})), "once", answer="Only this once")
    assert "Only this once" in server.requests[1].results[0]


async def test_earlier_instructions_stand_in_a_revision_of_a_revision(squad):
    done = await run(squad, blueprint([step("a")]))
    for instruction in ("Use British spelling", "Drop the appendix", "Add a title"):
        done = await squad.wait(await squad.revise(done.id, instruction))
    assert all(each in brief(done, "revise") for each in ("British", "appendix", "title"))


@pytest.mark.parametrize(("last_words", "options"), [("Agreed. [close]", {}), ("Agreed.", {"max_turns": 1})])
async def test_speaking_while_the_chat_closes_gets_a_turn_and_keeps_its_place(data, last_words, options):
    speaking, spoken = asyncio.Event(), asyncio.Event()

    async def speaker(assignment):
        speaking.set()
        await spoken.wait()
        return "On the cost: it is low. [close]" if "What about cost?" in assignment.brief else last_words

    async with Squad(data) as squad:
        squad.add_role(AGENT, speaker)
        run_id = await start(squad, {"key": "job", "steps": [step("seat")]}, topology="group_chat", **options)
        await speaking.wait()
        await squad.speak(run_id, "What about cost?")
        await until(Path(squad.folder(run_id), "transcript.md").exists)
        spoken.set()
        done = await squad.wait(run_id)
    said = [line for line in output(done).splitlines() if line and not line.startswith("#")]
    assert said == [last_words, "What about cost?", "On the cost: it is low. [close]"]
    assert Path(done.folder, "transcript.md").read_text() == output(done)
