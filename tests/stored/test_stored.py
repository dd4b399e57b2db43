"""A data directory for each released format. They are never rewritten: every later version must open them."""

import json
import shutil
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.topologies.leader.ledger import Ledger
from tests.providers import connect, serve
from tests.runs import answer, output, statuses


@pytest.fixture(params=["format-1"])
async def stored(request, data):
    shutil.copytree(Path(__file__).parent / request.param, data)
    async with Squad(data) as squad:
        yield squad, {each.goal: each.id for each in squad.runs()}


async def test_its_registries_and_settings_open(stored):
    squad, _ = stored
    assert squad.roles.list() == ((squad.roles.get("研究员"),), ())
    assert [each.key for each in squad.blueprints.list().items] == ["job"]
    assert squad.settings.options == {"max_parallel": 4}


async def test_its_finished_run_opens_whole_and_verifies(stored):
    squad, runs = stored
    done = squad.inspect(runs["Price the plan"])
    assert (done.status, statuses(done)["task-3"]) == ("completed", "completed")
    assert "European prices" in output(done)
    assert [(fact.source, fact.verified) for fact in squad.blackboard(done.id).facts] == [("human", True)]
    assert len(squad.history(done.id).state.part(Ledger).entries) == 9
    assert squad.verify(done.id).intact
    stored_events = Path(done.folder, "events.jsonl").read_text().count("\n")
    assert [event.seq async for event in squad.events(done.id)] == list(range(1, stored_events + 1))


async def test_its_waiting_run_goes_on_from_its_gate(stored):
    squad, runs = stored
    waiting = squad.inspect(runs["调研市场"])
    assert [gate.question for gate in waiting.pending] == ["Which regions count?"]
    done = await answer(squad, waiting, answer="欧洲")
    assert (done.status, [each.attempts for each in done.steps], output(done)) == (
        "completed",
        [1, 2],
        "sure",
    )


@pytest.mark.parametrize("kind", ["compatible", "deepseek", "moonshot", "openai", "anthropic"])
async def test_a_conversation_goes_on_from_its_gate(data, monkeypatch, kind):
    shutil.copytree(Path(__file__).parent / "format-1-conversation", data)
    with serve(kind, ["Checked."]) as server:
        connect(monkeypatch, server)
        async with Squad(data) as squad:
            done = await answer(squad, squad.inspect(squad.runs()[0].id), choice="reject", answer="Not now")
    assert (done.status, output(done), server.refused) == ("completed", "Checked.", [])
    (request,) = server.requests
    assert "Wrote notes.txt" in request.results[0] and "Not now" in request.results[1]
    assert "Now I check them." in request.text
    assert ("The notes come first." in json.dumps(request.body)) is (kind not in ("openai", "anthropic"))
