"""Runs that the release with format 1 left in flight, and what it reported of them. Neither is ever rewritten.

The runs were made in /tmp/squad-in-flight. Their roles are scripted, or call the provider in config.toml.
"""

import asyncio
import json
import os
import re
import subprocess
import tarfile
import tempfile
import zlib
from pathlib import Path

import pytest

from squad_core import Squad
from tests.model_server import ModelServer, calls
from tests.runs import answer, attempts, brief, output, statuses

HERE = Path(__file__).parent
MADE_IN = "/tmp/squad-in-flight"
REPORTED = (HERE / "format-1-in-flight.reported.json").read_text(encoding="utf-8")
IDS = {name: run["inspect"]["id"] for name, run in json.loads(REPORTED)["runs"].items()}
ENDED = {"project-finished", "degraded", "revised", "failed-1", "failed-2", "failed-3"}
APPROVE = {"choice": "approve"}
RESUME = None

# For each run: the decision that it waits for, the model's replies from then on, and text in its deliverable.
GOING_ON = {
    "goal": ({"choice": "minimal"}, [], "Placeholder from the stub backend"),
    "plan": (APPROVE, [], "Placeholder from the stub backend"),
    "plan-review": ({"choice": "confirm"}, [], "by worker"),
    "step-approval": (APPROVE, [], "by worker"),
    "gap": ({"answer": "Europe"}, [], "sure"),
    "adjustment": (APPROVE, [], "by worker"),
    "step-permission": ({"choice": "once"}, [], "Counted."),
    "command-permission": ({"choice": "once"}, ["Queried."], "Queried."),
    "workflow-question": ({"choice": "warm"}, [], "A warm note for the book."),
    "step-quality": ({"choice": "repair"}, [], "With Sources"),
    "deliverable-quality": (APPROVE, [], "by worker"),
    "escalation": ({"answer": "Euros"}, [], "Priced in euros."),
    "budget": ({"choice": "extend"}, [], "cheap"),
    "chinese": ({"answer": "欧洲"}, [], "欧洲市场在增长。"),
    "project-waiting": (APPROVE, [], "by worker"),
    "paused-conversation": (RESUME, [calls(("notes__search", {})), "Looked."], "Looked."),
    "killed-conversation": (RESUME, ["Looked."], "Looked."),
    "leader": (RESUME, ["Ours is cheaper."], "Ours is cheaper."),
    "group-chat": (RESUME, ["I disagree."], "Mind the budget."),
    "review": (RESUME, ["No.\nVERDICT: FAIL"] * 2, "Dropped 2 unverified"),
    "evaluator-optimizer": (RESUME, ["A second draft."], "A second draft."),
    "mailbox": (RESUME, ["Ten euros."], "Ten euros."),
    "revision": (RESUME, ["Short."], "Short."),
}


@pytest.fixture
def server():
    with ModelServer() as started:
        yield started


@pytest.fixture
def unpacked(data, server):
    with tarfile.open(HERE / "format-1-in-flight.tar.gz") as archive:
        archive.extractall(data, filter="data")
    config = data / "config.toml"
    config.write_text(re.sub(r"http://127\.0\.0\.1:\d+/v1", server.url, config.read_text()))
    return data


@pytest.fixture
async def stored(unpacked):
    async with Squad(unpacked) as squad:
        yield squad


@pytest.fixture
def reported(data):
    return json.loads(REPORTED.replace(f"{MADE_IN}/data", str(data)))


@pytest.fixture
def repository(unpacked):
    """The project as the runs found it. Ask for it before `stored`.

    `apply` goes to the path in a journal's first line, so that line is given this one and sealed again. The
    path is as long as the stored one, which keeps every offset into the journal true.
    """
    with tempfile.TemporaryDirectory(prefix="stored-", dir="/tmp") as parent:
        assert len(parent) == len(MADE_IN)
        for name in "project-waiting", "project-finished":
            journal = unpacked / "runs" / IDS[name] / "journal.jsonl"
            first, rest = journal.read_bytes().split(b"\n", 1)
            body = first.rpartition(b',"crc":')[0].replace(MADE_IN.encode(), parent.encode())
            journal.write_bytes(body + b',"crc":"%08x"}\n' % zlib.crc32(body) + rest)
        project = Path(parent, "project")
        project.mkdir()
        (project / "prices.txt").write_text("basic 10\n")
        (project / "README.md").write_text("# Prices\n")
        git(project, "init")
        git(project, "config", "user.name", "operator")
        git(project, "config", "user.email", "operator@example.com")
        git(project, "add", ".")
        git(project, "commit", "-m", "Start")
        yield project


def git(folder, *arguments):
    plain = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(["git", *arguments], cwd=folder, env=plain, text=True)


def prices(project):
    return {path.name: path.read_text() for path in project.glob("*.txt")}


def differences(then, now, at=""):
    """Only a new key is no difference."""
    if hasattr(now, "model_dump"):
        now = now.model_dump(mode="json")
    if isinstance(then, dict) and isinstance(now, dict):
        gone = [f"{at}.{key} is gone" for key in then if key not in now]
        kept = [key for key in then if key in now]
        return gone + [each for key in kept for each in differences(then[key], now[key], f"{at}.{key}")]
    if isinstance(then, list) and isinstance(now, list | tuple) and len(then) == len(now):
        return [each for n, item in enumerate(then) for each in differences(item, now[n], f"{at}[{n}]")]
    return [] if then == now else [f"{at} was {then!r}, and is {now!r}"]


async def events(squad, name):
    return [event async for event in squad.events(IDS[name], follow=False)]


async def go_on(squad, server, name):
    decision, replies, _ = GOING_ON[name]
    server.script.extend(replies)
    async with asyncio.timeout(60):
        await (squad.resume(IDS[name]) if decision is RESUME else squad.respond(IDS[name], **decision))
        return await squad.wait(IDS[name])


async def test_every_run_is_listed_and_every_unfinished_one_is_tried(stored, reported):
    listed = {each.id: each.status for each in stored.runs()}
    assert listed == {IDS[name]: run["inspect"]["status"] for name, run in reported["runs"].items()}
    assert IDS.keys() == {*GOING_ON, *ENDED, "task-board"}


@pytest.mark.parametrize("name", IDS)
async def test_a_run_reports_the_same(stored, reported, name):
    then = reported["runs"][name]
    assert differences(then["inspect"], stored.inspect(IDS[name])) == []
    assert differences(then["blackboard"], stored.blackboard(IDS[name])) == []
    assert name not in ENDED or stored.verify(IDS[name]).intact


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("source", ["as stored", "from the journal"])
async def test_its_events_are_the_same(unpacked, reported, name, source):
    if source == "from the journal":
        (unpacked / "runs" / IDS[name] / "events.jsonl").unlink()
    async with Squad(unpacked) as squad:
        assert differences(reported["runs"][name]["events"], await events(squad, name)) == []


@pytest.mark.parametrize("name", GOING_ON)
async def test_a_run_goes_on_to_its_end(stored, server, reported, name):
    then = reported["runs"][name]
    done = await go_on(stored, server, name)
    # The chat's moderator never closes it, so it stops at max_turns.
    # Format 1 did not record how grave the findings beyond a review's cap were.
    assert done.status == ("degraded" if name in ("group-chat", "review") else "completed"), done.reason
    assert GOING_ON[name][2] in output(done)
    assert (server.script, stored.verify(done.id).intact) == ([], True)
    finished = {
        each["id"]: each["attempts"] for each in then["inspect"]["steps"] if each["status"] == "completed"
    }
    if name == "evaluator-optimizer":
        finished["score"] += 1
    assert {step: attempts(done)[step] for step in finished} == finished
    now = await events(stored, name)
    assert differences(then["events"], now[: len(then["events"])]) == []
    assert [event.seq for event in now] == list(range(1, len(now) + 1))


@pytest.mark.parametrize("name", ["paused-conversation", "killed-conversation"])
async def test_a_conversation_keeps_its_tool_calls(stored, server, name):
    await go_on(stored, server, name)
    first = server.requests[0]
    assert "The notes come first." in first.text
    assert "Wrote notes.txt" in first.results[0] and "Noted." in first.results[1]


async def test_a_role_keeps_its_mcp_server(stored, server):
    await go_on(stored, server, "paused-conversation")
    assert ["Three notes match." in each for each in server.requests[-1].results[2:]] == [True, True]


async def test_the_command_that_waited_is_the_one_that_runs(stored, server):
    await go_on(stored, server, "command-permission")
    assert "42 rows" in server.requests[0].results[0]


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("leader", ["Compare them.", "by worker"]),
        ("group-chat", ["by worker"]),
        ("evaluator-optimizer", ["Name the regions."]),
        ("mailbox", ["What does it cost?"]),
        ("revision", ["Make it shorter.", "A long draft."]),
    ],
)
async def test_a_step_that_was_cut_off_is_told_what_came_before(stored, server, name, told):
    await go_on(stored, server, name)
    assert [text for text in told if text not in server.requests[0].text] == []


async def test_the_chat_keeps_its_moderator_and_its_limit(stored, server):
    done = await go_on(stored, server, "group-chat")
    assert [each.role for each in done.steps if each.id.startswith("turn-")] == [
        "worker",
        "thinker",
        "worker",
    ]
    assert {each.role for each in done.steps if each.id.startswith("pick-")} == {"chair"}
    assert "max_turns = 3" in done.reason and "Mind the budget." in brief(done, "turn-3")


async def test_the_review_keeps_its_verdicts_and_counts_the_findings_past_its_cap(stored, server):
    report = output(await go_on(stored, server, "review"))
    assert re.findall(r"Fault at (\S+\d)", report) == ["c.py:3"]
    assert re.search(r"\b2 .*max_findings", report), report


async def test_an_outside_worker_takes_the_card_that_waited(stored):
    lease = await stored.claim(IDS["task-board"], "build-host")
    await stored.complete(IDS["task-board"], lease.token, "Built.")
    done = await stored.wait(IDS["task-board"])
    assert (done.status, attempts(done)) == ("completed", {"research": 1, "build": 1, "write": 1})
    assert "Built." in brief(done, "write")


async def test_the_failed_step_of_the_degraded_run_is_tried_again_in_a_fork(stored):
    done = await stored.wait(await stored.fork(IDS["degraded"], step="extra"))
    assert (done.status, statuses(done)) == ("degraded", {"draft": "completed", "extra": "failed"})


async def test_the_finished_patch_applies_to_the_work_tree(repository, stored):
    assert sorted(stored.apply(IDS["project-finished"])) == ["plus.txt", "prices.txt"]
    assert prices(repository) == {"plus.txt": "plus 20\n", "prices.txt": "basic 12\n"}


async def test_the_finished_patch_applies_to_a_branch(repository, stored):
    stored.apply(IDS["project-finished"], branch="squad/prices")
    assert git(repository, "show", "squad/prices:prices.txt") == "basic 12\n"
    assert prices(repository) == {"prices.txt": "basic 10\n"}


async def test_what_was_written_before_the_gate_is_applied_after_it(repository, stored, server):
    stored.apply((await go_on(stored, server, "project-waiting")).id)
    assert prices(repository) == {"plus.txt": "plus 20\n", "prices.txt": "basic 12\n"}


async def test_a_fork_after_the_writing_step_keeps_its_changes(repository, stored):
    waiting = await stored.wait(await stored.fork(IDS["project-waiting"], step="announce"))
    done = await answer(stored, waiting, **APPROVE)
    assert (done.status, done.parent) == ("completed", IDS["project-waiting"])
    stored.apply(done.id)
    assert prices(repository) == {"plus.txt": "plus 20\n", "prices.txt": "basic 12\n"}


async def test_a_fork_before_the_writing_step_starts_without_its_changes(repository, stored, server):
    server.script += [calls(("write_file", {"path": "pro.txt", "content": "pro 30\n"})), "Added."]
    done = await stored.wait(await stored.fork(IDS["project-finished"], step="fix"))
    assert (done.status, stored.apply(done.id)) == ("completed", ["pro.txt"])
    assert prices(repository) == {"prices.txt": "basic 10\n", "pro.txt": "pro 30\n"}


@pytest.mark.parametrize("applied", [False, True])
async def test_a_revision_builds_on_the_finished_patch(repository, stored, server, applied):
    if applied:
        stored.apply(IDS["project-finished"])
    server.script += [calls(("write_file", {"path": "pro.txt", "content": "pro 30\n"})), "Added."]
    done = await stored.wait(await stored.revise(IDS["project-finished"], "Add a pro plan."))
    assert (done.status, done.parent) == ("completed", IDS["project-finished"])
    stored.apply(done.id)
    assert prices(repository) == {"plus.txt": "plus 20\n", "prices.txt": "basic 12\n", "pro.txt": "pro 30\n"}


async def test_the_roles_open(stored, reported):
    roles, broken = stored.roles.list()
    assert (differences(reported["roles"], roles), broken) == ([], ())


async def test_the_settings_open(stored):
    assert stored.settings.options == {"max_parallel": 4, "max_leader_turns": 5}
    assert stored.settings.providers["local"].model == "test-model"


async def test_the_pitfalls_open_and_the_proposal_can_be_accepted(stored, reported):
    assert differences(reported["pitfalls"], stored.pitfalls.list()) == []
    assert differences(reported["proposals"], stored.proposals.list()) == []
    (proposal,) = reported["proposals"]
    stored.proposals.accept(proposal["id"])
    assert stored.roles.get("reporter").instructions == proposal["after"]
