import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from squad_core import Squad, extras
from squad_core.backends.tools.mcp_tools import _name_for
from squad_core.model.contract import parse
from squad_core.model.errors import InvalidInput
from squad_core.model.roles import Role
from tests.backends.agent.agents import KEY, asked, begin, decide, job, resume
from tests.model_server import calls
from tests.runs import start, until

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
SECRET = "the-servers-own-secret"
NOTE = ("notes__note", {"text": "你好"})


@pytest.fixture
def stdio(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", SECRET)
    return {"command": [*SERVER, str(tmp_path)], "env": ["NOTES_TOKEN"]}


@pytest.fixture
def http(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", SECRET)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd, port = listener.fileno(), listener.getsockname()[1]
        process = subprocess.Popen([*SERVER, str(tmp_path), str(fd)], pass_fds=[fd])
    with process:
        yield {"url": f"http://127.0.0.1:{port}/mcp", "token_env": "NOTES_TOKEN"}
        process.kill()


@pytest.fixture(params=["stdio", "http"])
def notes(request):
    return request.getfixturevalue(request.param)


def using(server, role=None, **more):
    return job({"mcp_servers": {"notes": server | more}, **(role or {})})


def kept(tmp_path):
    return (tmp_path / "notes").read_text().split() if (tmp_path / "notes").exists() else []


def alive(tmp_path):
    state = subprocess.run(["ps", "-o", "stat=", "-p", (tmp_path / "pid").read_text()], capture_output=True)
    return state.stdout.strip()[:1] not in (b"", b"Z")


async def test_a_call_asks_first_and_one_that_was_cut_off_asks_again(serve, data, tmp_path, notes):
    server = serve(calls(NOTE, ("notes__note", {"text": "slow", "wait": 600})), "ok")
    first = await begin(data, using(notes))
    assert (asked(first).command, kept(tmp_path)) == ('mcp notes note {"text": "你好"}', [])
    async with Squad(data) as squad:
        await squad.respond(first.id, choice="approve")
        await until(lambda: "slow" in kept(tmp_path))
    assert alive(tmp_path) == ("url" in notes)
    again = await resume(data, first.id)
    assert asked(again).cut_off
    assert (await decide(data, again, "reject")).status == "completed"
    assert kept(tmp_path) == ["你好", "slow"]
    assert server.requests[1].results[0] == "Kept 你好." and "partly run" in server.requests[1].results[1]


async def test_allowed_tools_run_and_their_faults_and_secrets_stay_contained(serve, data, tmp_path, notes):
    look = _name_for("notes", "look.around")
    server = serve(calls((look, {}), ("notes__note", {}), ("notes__die", {}), NOTE), "ok")
    done = await begin(data, using(notes, allow=["*"]))
    assert done.status == "completed"
    assert "The tool look.around of notes." in str(server.requests[0].body["tools"])
    seen, *faults, last = server.requests[1].results
    assert last.startswith("Kept" if "command" in notes else "Error:")
    assert "[redacted]" in seen and [each[:6] for each in faults] == ["Error:"] * 2
    assert SECRET in (tmp_path / "seen").read_text() and KEY not in (tmp_path / "seen").read_text()
    assert not any(SECRET.encode() in each.read_bytes() for each in data.rglob("*") if each.is_file())


async def test_the_shell_runs_beside_a_server_and_its_grant_covers_no_tool(serve, data, stdio):
    serve(calls(("shell", {"command": "true"}), NOTE))
    waiting = await decide(data, await begin(data, using(stdio, {"bash_permission": "ask"})), "approve")
    assert asked(waiting).server == "notes"


async def test_a_server_ends_when_the_engine_is_killed(serve, data, tmp_path, stdio):
    serve(calls(("notes__note", {"text": "slow", "wait": 600})))
    program = (
        "import asyncio, json, sys; from tests.backends.agent.agents import begin;"
        "asyncio.run(begin(sys.argv[1], json.loads(sys.argv[2])))"
    )
    plan = json.dumps(using(stdio, allow="note"))
    with subprocess.Popen(
        [sys.executable, "-c", program, data, plan], cwd=Path(__file__).parents[3]
    ) as engine:
        try:
            await until(lambda: kept(tmp_path))
        finally:
            engine.kill()
    await until(lambda: not alive(tmp_path))


async def test_cancelling_ends_a_server_that_never_answers(serve, data, tmp_path):
    serve()
    async with Squad(data) as squad, asyncio.timeout(30):
        run_id = await start(
            squad, using({"command": ["sh", "-c", f"echo -n $$ > {tmp_path}/pid; sleep 600"]})
        )
        await until(lambda: (tmp_path / "pid").exists() and alive(tmp_path))
        await squad.cancel(run_id)
        await until(lambda: not alive(tmp_path))


@pytest.mark.parametrize(
    ("server", "said"),
    [
        ({"command": ["no-such-server"]}, "not found on PATH"),
        ({"command": ["sh", "-c", "echo out of order >&2"]}, "out of order"),
        ({"command": ["true"], "env": ["UNSET_TOKEN"]}, "needs UNSET_TOKEN"),
        ({"command": ["true"], "env": ["AGENT_SQUAD_LLM_API_KEY"]}, "never passed on"),
    ],
)
async def test_a_server_that_cannot_start_fails_the_step_and_says_why(serve, data, server, said):
    serve()
    assert said in (await begin(data, using(server))).model_dump_json()


async def test_a_retry_after_a_server_was_unusable_repeats_no_work(serve, data, stdio, monkeypatch):
    server = serve(calls(NOTE))
    waiting = await begin(data, using(stdio))
    monkeypatch.delenv("NOTES_TOKEN")
    assert (await decide(data, waiting, "once")).status == "failed"
    monkeypatch.setenv("NOTES_TOKEN", SECRET)
    async with Squad(data) as squad:
        await squad.retry(waiting.id)
        assert asked(await squad.wait(waiting.id)) == asked(waiting)
    assert sum("tools" in each.body for each in server.requests) == 1


async def test_an_address_that_refuses_fails_the_step(serve, data):
    serve()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = await begin(data, using({"url": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"}))
    assert "'notes' cannot be used" in done.model_dump_json()


async def test_without_the_extra_the_step_gives_the_install_command(serve, data, stdio, monkeypatch):
    serve()
    monkeypatch.setitem(extras.EXTRAS, "mcp", "a_module_that_is_absent")
    said = (await begin(data, using(stdio))).model_dump_json()
    assert "pip install" in said and "[mcp]" in said


@pytest.mark.parametrize(
    "server",
    [
        {"command": ["x"], "env": {"TOKEN": SECRET}},
        {"command": ["x"], "env": [f"TOKEN={SECRET}"]},
        {"url": f"http://me:{SECRET}@127.0.0.1/mcp"},
        {"url": "http://127.0.0.1/mcp", "token_env": SECRET},
    ],
)
def test_a_secret_in_a_role_is_refused_without_being_repeated(server):
    with pytest.raises(InvalidInput) as refusal:
        parse(Role, {"key": "a", "mcp_servers": {"notes": server}}, "The role")
    assert SECRET not in str(refusal.value)


def test_a_server_is_a_right():
    base = Role(key="a", mcp_servers={"notes": {"command": ["x"]}})
    assert base.within_rights_of(base) and not base.within_rights_of(Role(key="b"))


async def test_instructions_reach_the_model_and_calls_that_only_read_run_at_once(serve, data, stdio):
    server = serve(calls(("notes__meet", {"name": "one"}), ("notes__meet", {"name": "two"})), "ok")
    await begin(data, using(stdio, allow=["meet"]))
    assert "Keep notes short." in server.requests[0].messages[0]["content"]
    assert server.requests[1].results == ["one", "two"]
