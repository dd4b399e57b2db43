"""Serving A2A, to the SDK's own client."""

import asyncio
import uuid

import pytest
from a2a import types as a2a
from a2a.client import ClientConfig, ClientFactory
from a2a.helpers import get_message_text, new_data_part
from a2a.utils import errors

from tests.gate_runs import DECISIONS, PLANS
from tests.runs import blueprint, leaves, scripted, step
from tests.server.servers import holding, served

State = a2a.TaskState


async def connect(site, binding="JSONRPC", streaming=False, http=None):
    config = ClientConfig(
        httpx_client=http or site.agent, supported_protocol_bindings=[binding], streaming=streaming
    )
    return await ClientFactory(config).create_from_url(site.url)


def request(text="", task="", data=None, at_once=False, id="", **metadata):
    parts = [*([a2a.Part(text=text)] if text else []), *([new_data_part(data)] if data else [])]
    message = a2a.Message(
        message_id=id or str(uuid.uuid4()),
        role=a2a.Role.ROLE_USER,
        task_id=task,
        parts=parts,
        metadata=metadata,
    )
    return a2a.SendMessageRequest(message=message, configuration={"return_immediately": at_once})


async def send(client, *given, **named):
    """The task, once the reply or the stream has ended."""
    events = [event async for event in client.send_message(request(*given, **named))]
    return await client.get_task(a2a.GetTaskRequest(id=events[0].task.id))


async def test_the_card_lists_skills_and_nothing_private(site):
    site.squad.add_role(
        {"key": "analyst", "description": "Counts.", "instructions": "HUSH", "command": ["HUSH"]}
    )
    site.squad.add_blueprint(blueprint([step("draft")], scripted("worker", "HUSH"), template="HUSH"))
    card = await site.stranger.get("/.well-known/agent-card.json")
    assert [each["id"] for each in card.json()["skills"]] == ["goal", "blueprint:job", "role:analyst"]
    assert "HUSH" not in card.text


@pytest.mark.parametrize(("binding", "streaming"), [("JSONRPC", True), ("HTTP+JSON", False)])
async def test_a_task_goes_through_a_question_and_a_restart(data, binding, streaming):
    async with served(data) as site:
        site.squad.add_blueprint(PLANS["gap"])
        task = await send(await connect(site, binding, streaming), "Do the job", taskKey="job")
    assert task.status.state == State.TASK_STATE_INPUT_REQUIRED
    assert get_message_text(task.status.message) == "Which regions count?"
    async with served(data) as site:
        done = await send(await connect(site, binding, streaming), "Europe", task.id)
    assert (done.status.state, done.context_id) == (State.TASK_STATE_COMPLETED, task.context_id)
    assert (done.artifacts[0].name, done.artifacts[0].parts[0].text.strip()) == ("output.md", "sure")
    assert list(map(get_message_text, done.history)) == ["Do the job", "Which regions count?", "Europe"]
    assert not site.squad.blackboard(task.id).facts[0].verified


async def test_a_message_that_comes_again_gets_the_task_that_it_started(data):
    async with served(data) as site:
        site.squad.add_blueprint(PLANS["gap"])
        client = await connect(site)
        tasks = await asyncio.gather(*(send(client, "Do the job", id="m", taskKey="job") for _ in range(2)))
    async with served(data) as site:
        client = await connect(site, streaming=True)
        tasks.append(await send(client, "Do the job", id="m", taskKey="job"))
        assert [task.id for task in tasks] == site.squad.run_ids() * 3
        await send(client, "Do the job", id="n", taskKey="job")
        await send(client, "Do another job", id="m", taskKey="job")
        assert len(site.squad.run_ids()) == 3


async def test_with_two_questions_open_an_answer_reaches_only_the_gate_that_it_names(site):
    asker = scripted("worker", leaves(gaps=[{"question": "Which?", "blocking": True}]))
    site.squad.add_blueprint(blueprint([step("a"), step("b")], asker, topology="parallel"))
    client = await connect(site)
    task = await send(client, "Do the job", taskKey="job")
    with pytest.raises(errors.InvalidParamsError, match=r"g1.*g2"):
        await send(client, "This one", task.id)
    task = await send(client, task=task.id, data={"requestId": "g2", "choice": "skip"})
    assert task.status.message.metadata["requestId"] == "g1"


async def test_a_caller_never_approves_even_with_the_operators_token(site):
    client = await connect(site, http=site.http)
    for kind in ("clarification", "confirmation", "adjustment", "permission", "quality_review"):
        key = site.squad.add_blueprint(PLANS[kind]).key if kind in PLANS else ""
        task = await send(client, "Write it", taskKey=key, hitl_mode="auto", options={"hitl_mode": "auto"})
        choice = DECISIONS[kind]["choice"]
        assert "sqlite3" not in str(task)
        for data in ({"choice": choice}, {"choice": choice, "actor": "human"}):
            with pytest.raises((errors.UnsupportedOperationError, errors.InvalidParamsError)):
                await send(client, choice, task.id, data)
        assert site.squad.summary(task.id).gates == (kind,)
    assert not site.squad.roles.list().items


async def test_a_subscriber_follows_a_task_past_the_operators_decision(site):
    site.squad.add_blueprint(PLANS["confirmation"])
    client = await connect(site, streaming=True)
    task = await send(client, "Do the job", taskKey="job")
    events = client.subscribe(a2a.SubscribeToTaskRequest(id=task.id))
    assert (await anext(events)).task.status.state == State.TASK_STATE_INPUT_REQUIRED
    await site.post(f"/v1/runs/{task.id}/respond", choice="approve")
    *_, artifact, last = [event async for event in events]
    assert artifact.artifact_update.artifact.name == "output.md"
    assert last.status_update.status.state == State.TASK_STATE_COMPLETED


async def test_a_caller_sees_and_cancels_only_what_was_started_over_a2a(site):
    holding(site.squad)
    own = (await site.start(blueprint([step("hold", "holder")]) | {"roles": []}, wait=False))["id"]
    client = await connect(site)
    tasks = [await send(client, "Do the job", taskKey="job", at_once=True) for _ in range(2)]
    fork = await site.squad.fork(tasks[0].id, step="hold")
    for hidden in (own, fork, tasks[0].id[:-1]):
        calls = [
            client.get_task(a2a.GetTaskRequest(id=hidden)),
            client.cancel_task(a2a.CancelTaskRequest(id=hidden)),
            send(client, "Stop", hidden),
        ]
        refusals = await asyncio.gather(*calls, return_exceptions=True)
        assert {type(each) for each in refusals} == {errors.TaskNotFoundError}
    cancelled = await client.cancel_task(a2a.CancelTaskRequest(id=tasks[0].id))
    assert (cancelled.status.state, site.squad.is_driven(own)) == (State.TASK_STATE_CANCELED, True)
    first = await client.list_tasks(a2a.ListTasksRequest(page_size=1))
    second = await client.list_tasks(a2a.ListTasksRequest(page_size=1, page_token=first.next_page_token))
    assert [page.tasks[0].id for page in (first, second)] == [task.id for task in tasks]
    assert (first.total_size, second.next_page_token) == (2, "")


async def test_a_file_that_changed_after_the_run_is_not_sent(site, data):
    site.squad.add_blueprint(
        blueprint([step("draft")], scripted("worker", {"output": "x", "files": {"a.csv": "1"}}))
    )
    client = await connect(site)
    task = await send(client, "Do the job", taskKey="job")
    assert task.artifacts[1].parts[0].text == "1"
    (data / "runs" / task.id / task.artifacts[1].name).write_text("2")
    task = await client.get_task(a2a.GetTaskRequest(id=task.id))
    assert "has changed" in task.artifacts[1].parts[0].text
