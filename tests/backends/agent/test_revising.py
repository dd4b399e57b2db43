"""A revision goes on in its author's conversation."""

import threading

from squad_core import Squad
from tests.backends.agent.agents import begin, job
from tests.backends.agent.test_steering import LIST, asked, held, write
from tests.model_server import calls
from tests.runs import folder, output, start


async def test_a_revision_has_the_conversation_and_the_files_as_the_operator_left_them(serve, data):
    edit = calls(("edit_file", {"path": "output.md", "old_str": "Draft", "new_str": "Final"}))
    server = serve(
        write("rows.csv"), write("output.md", "Draft"), "Written.", edit, "Changed.", "Same.", "Yes."
    )
    done = await begin(data, job({}))
    (folder(done, "a") / "rows.csv").write_text("mine")
    async with Squad(data) as squad:
        revised = await squad.wait(await squad.revise(done.id, "Make it final"))
        assert (output(revised), (folder(revised, "revise") / "rows.csv").read_text()) == ("Final", "mine")
        squad.remove(done.id)
        again = await squad.wait(await squad.revise(revised.id, "Look again"))
        assert (again.status, squad.verify(again.id).intact) == ("completed", True)
    last, first, second = (server.requests[index] for index in (2, 3, 5))
    assert first.messages[: len(last.messages)] == last.messages
    assert "hand back all of it:\n\nMake it final" in first.text
    assert len(second.results) == 3 and "Look again" in second.text


async def test_steering_reaches_a_revision_whose_author_was_steered_too(serve, data):
    first, second = threading.Event(), threading.Event()
    server = serve(held(LIST, first), "Draft.", held(LIST, second), "Final.")
    async with Squad(data) as squad:
        run_id = await start(squad, job({}))
        await asked(server, 1)
        await squad.steer(run_id, "Use metres")
        first.set()
        await squad.wait(run_id)
        run_id = await squad.revise(run_id, "Shorter")
        await asked(server, 3)
        await squad.steer(run_id, "Use French", step="revise")
        second.set()
        assert output(await squad.wait(run_id)) == "Final."
    assert [server.requests[3].text.count(text) for text in ("Use metres", "Use French")] == [1, 1]


async def test_a_reply_alone_is_not_dropped_unsaid_for_the_output_that_was_written_before(serve, data):
    server = serve(write("output.md", "Draft"), "Written.", "Final", write("output.md", "Final"), "Done.")
    done = await begin(data, job({}))
    async with Squad(data) as squad:
        assert output(await squad.wait(await squad.revise(done.id, "Make it final"))) == "Final"
    assert "output.md is unchanged" in server.requests[3].messages[-1]["content"]
    assert len(server.requests) == 5
