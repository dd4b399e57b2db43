"""What the operator says or edits stands."""

import asyncio
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.errors import InvalidInput
from squad_core.model.outcomes import Failed
from tests.backends.agent.agents import begin, decide, job, sh
from tests.conformance.scripts import found, review_plan
from tests.model_server import calls, error
from tests.quality.test_loop import AGENT, editor, writes
from tests.repositories import BUGGY, FIXED, contents, repository, write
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


async def test_a_refusal_and_its_note_stay_through_summaries_and_a_restart(data, model, tmp_path):
    note = "Never touch the production database, " + "and I mean it, " * 10 + "ever."
    (book := tmp_path / "book.txt").write_text("The vans left at dawn.\n" * 20_000)
    reads = [calls(("read_file", {"path": "materials/book.txt", "offset": n * 600})) for n in range(16)]
    script = iter([sh("dropdb prod"), *reads, error(400, code="context_length_exceeded"), "Done."])
    server = model(lambda request: "My notes." if "context is nearly full" in request.text else next(script))
    waiting = await begin(data, job({"bash_permission": "ask"}), materials=[book])
    await decide(data, waiting, "reject", answer=note)
    assert (
        any("Your notes: My notes." in each.text for each in server.requests)
        and len(server.requests[-1].messages) == 2
    )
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
    assert said == [last_words.removesuffix(" [close]"), "What about cost?", "On the cost: it is low."]
    assert Path(done.folder, "transcript.md").read_text() == output(done)


@pytest.mark.parametrize("blank", ["", " \n"])
async def test_an_emptied_output_is_refused_by_name_until_it_is_removed(squad, blank):
    waiting = await run(squad, blueprint(GATED, scripted("worker", "The draft.")))
    (path := folder(waiting, "a") / "output.md").write_text(blank)
    with pytest.raises(InvalidInput, match=f"{path.relative_to(waiting.folder)} is empty"):
        await squad.respond(waiting.id, choice="approve")
    path.unlink()
    assert "The draft." in brief(await answer(squad, waiting, choice="approve"), "b")


async def test_a_new_file_in_a_steps_folder_is_taken_and_an_editors_litter_is_not(squad):
    waiting = await run(squad, blueprint(GATED))
    litter = ("#notes.md#", ".notes.md.swp", "data/rows.csv~")
    write(folder(waiting, "a"), dict.fromkeys(("data/rows.csv", "notes.md", *litter), "By hand."))
    done = await answer(squad, waiting, choice="approve")
    assert contents(folder(done, "b") / "inputs/a").keys() == {"data/rows.csv", "notes.md"}
    assert view(done, "manifest.json")["edits"] == [{"step": "a", "paths": ["data/rows.csv", "notes.md"]}]
    for name in litter:
        (folder(done, "a") / name).unlink()
    assert squad.verify(done.id).intact


async def test_a_fork_takes_edits_of_the_ended_runs_deliverable(squad, tmp_path):
    editor(squad, {"notes.txt": "By the agent."})
    done = await run(squad, blueprint([step("a")]), project=repository(tmp_path / "repo", {"a": "1"}))
    write(Path(done.folder), {"output.md": "My own words."})
    fork = await squad.wait(await squad.fork(done.id))
    assert squad.apply(fork.id) == ["notes.txt"]
    assert "My own words." in brief(fork, "a")


@pytest.mark.parametrize("deliverable_too", [False, True])
async def test_a_revision_takes_edits_of_the_steps_outputs(squad, deliverable_too):
    done = await run(squad, blueprint([step("a"), step("b")]))
    edits = {folder(done, name) / "output.md": f"My own {name}." for name in "ab"}
    edits |= {Path(done.deliverable): "My own deliverable."} if deliverable_too else {}
    for path, text in edits.items():
        path.write_text(text)
    told = brief(await squad.wait(await squad.revise(done.id, "Shorter")), "revise")
    assert [told.count(text) for text in edits.values()] == [1] * len(edits) and "by worker" not in told


async def test_a_retry_hands_on_edits_and_says_where_the_edited_deliverable_went(squad):
    async def work(assignment):
        return (
            Failed(reason="No", gave_up=True)
            if (assignment.step.id, assignment.attempt) == ("b", 1)
            else "Ok."
        )

    squad.add_role(AGENT, work)
    ended = await run(squad, blueprint([step("a"), step("b", critical=False), step("c")], AGENT))
    Path(ended.deliverable).write_text("My own deliverable.")
    (folder(ended, "a") / "output.md").write_text("My own a.")
    await squad.retry(ended.id)
    done = await squad.wait(ended.id)
    assert done.status == "completed" and "set aside in attempts/output-1.md" in done.reason
    assert "My own a." in brief(done, "b") and "My own deliverable." in brief(done, "c")
    assert Path(done.folder, "attempts/output-1.md").read_text() == "My own deliverable."


async def test_an_agent_that_goes_on_after_a_gate_is_told_once_of_all_that_is_new(data, model, tmp_path):
    read = calls(("read_file", {"path": "step/inputs/a/data.csv"}))
    server = model(["The draft.", sh("true"), sh("echo"), read, "Done."])
    plan = blueprint([step("a"), step("b")], AGENT | {"bash_permission": "ask"})
    waiting = await begin(data, plan, project=repository(tmp_path / "repo", {"calc.py": BUGGY}), evolve=False)
    write(folder(waiting, "a"), {"output.md": "My own draft.", "data.csv": "My own rows."})
    Path(waiting.folder, "project/calc.py").write_text(FIXED)
    async with Squad(data) as squad:
        await squad.steer(waiting.id, "Use British spelling")
    waiting = await decide(data, waiting, "once")
    Path(waiting.folder, "project/calc.py").write_text(f"{FIXED}# Again.\n")
    await decide(data, waiting, "once")
    news = ("Use British spelling", "My own draft.", "the project by hand: calc.py")
    assert [server.requests[2].text.count(each) for each in news] == [1, 1, 1]
    assert [server.requests[4].text.count(each) for each in (news[0], news[2])] == [1, 2]
    assert "My own rows." in server.requests[4].results[-1]
