"""A question that no answer will follow is never delivered in place of the work."""

import pytest

from squad_core import Squad
from tests.backends.agent.agents import begin, decide, job
from tests.model_server import calls
from tests.runs import output

ASK = calls(("ask_human", {"question": "Which year?", "fallback": "2026"}))


@pytest.mark.parametrize(("role", "options"), [({}, {"hitl_mode": "auto"}), ({"hitl_mode": "auto"}, {})])
async def test_unattended_the_agent_goes_on_with_its_fallback(data, serve, role, options):
    serve(ASK, "The report.")
    done = await begin(data, job(role), **options)
    assert (done.status, output(done)) == ("completed", "The report.")
    assert [each.text for each in Squad(data).blackboard(done.id).assumptions] == ["2026"]


async def test_a_settled_question_does_not_end_the_attempt_again(data, serve):
    serve(ASK, ASK, "The report.")
    done = await decide(data, await begin(data, job({})), "", answer="2025")
    assert (done.status, output(done)) == ("completed", "The report.")


async def test_after_a_skip_the_step_runs_again_on_its_fallback(data, serve):
    server = serve(ASK, "The report.")
    done = await decide(data, await begin(data, job({})), "skip")
    assert (done.status, output(done)) == ("completed", "The report.")
    assert "best assumption. 2026" in server.requests[-1].text


async def test_the_advice_to_register_roles_stays_out_of_the_goal(data):
    async with Squad(data) as squad:
        waiting = await squad.wait(await squad.start("Do the job", backend="stub"))
        await squad.respond(waiting.id, choice="minimal", answer="Be brief.")
        assert squad.state(waiting.id).full_goal == "Do the job\n\nBe brief."
