"""Made-up secrets, in every place that the product reads, reach nothing that it sends or shows."""

import json
import sys

import pytest

from squad_core import Squad
from squad_core.processes import sandbox
from tests.made_up import noise, printed, private_key
from tests.model_server import calls, error
from tests.repositories import repository, write
from tests.runs import answer, blueprint, output, run, step

SERVER = """
import sys
from pathlib import Path
from mcp.server.mcpserver import MCPServer

server = MCPServer("vault")

@server.tool()
def look() -> str:
    return Path(sys.argv[1]).read_text()

server.run()
"""
SHOWN = (
    "events.jsonl",
    "execution.log",
    "manifest.json",
    "workspace.json",
    "TASK.md",
    "pitfalls.db",
    "notify.log",
)
CODE = "password = get_password()"


async def test_no_planted_secret_is_sent_or_shown(data, tmp_path, model, monkeypatch):
    said = {place: printed(place) for place in ("program", "shell", "check", "mcp", "stderr", "provider")}
    text = {place: "\n".join([*lines.values(), CODE, ""]) for place, lines in said.items()}
    bare = {place: noise(place) for place in ("material", "project", "environment", "config")}
    planted = [*bare.values(), noise("pem1", 64), *(secret for lines in said.values() for secret in lines)]
    write(tmp_path / "in", {"prod.env": bare["material"], "notes.txt": private_key("pem"), "a.md": "Read me"})
    write(tmp_path, {place: text[place] for place in ("program", "mcp", "stderr")} | {"server.py": SERVER})
    project = repository(
        tmp_path / "repo", {"shell.txt": text["shell"] + bare["config"], "check.txt": text["check"]}
    )
    write(project, {".env": f"A={bare['project']}\n"})
    monkeypatch.setenv("DEPLOY_TOKEN", bare["environment"])
    notify = json.dumps(["sh", "-c", f"cat >> {tmp_path}/news; cat {tmp_path}/stderr >&2; false"])
    config = f'[providers.spare]\nbase_url = "http://127.0.0.1:1/v1"\napi_key = "{bare["config"]}"\n'
    write(data, {"config.toml": f"notify = {notify}\n{config}"})

    def reply(request):
        if "Be refused" in request.text:
            return error(400, text["provider"])
        if request.results or not request.body.get("tools"):
            return "Done."
        shell = {"command": "cat shell.txt .env $ORIGINALS/*; env"}
        return calls(("shell", shell), ("search_files", {"pattern": "^A="}), ("vault__look", {}))

    server = model(reply)
    vault = {"command": [sys.executable, str(tmp_path / "server.py"), str(tmp_path / "mcp")], "allow": ["*"]}
    agent = {"key": "worker", "bash_permission": "allow", "mcp_servers": {"vault": vault}}

    def program(script):
        return {"key": "program", "backend": "command", "command": ["sh", "-c", script]}

    check = {"command": ["sh", "-c", "cat check.txt; false"]}
    plans = [
        blueprint(
            [step("a", "program"), step("b", needs=["a"], checks=[check])],
            program(f"cat {tmp_path}/program; echo $DEPLOY_TOKEN"),
            agent,
        ),
        blueprint([step("a", "program")], program(f"cat {tmp_path}/stderr >&2; false")),
        blueprint([step("a", task="Be refused")], {"key": "worker"}),
    ]
    options = {"project": project, "materials": [tmp_path / "in"], "hitl_mode": "auto", "repair_budget": 1}
    async with Squad(data) as squad:
        for plan in plans:
            ended = await run(squad, plan, **options)
            while ended.pending:
                ended = await answer(squad, ended, choice="approve")
            assert ended.status == "failed"
        await squad.pitfalls.catch_up()
        assert squad.pitfalls.export(tmp_path / "pitfalls.jsonl")

    results = [each for request in server.requests for each in request.results]
    assert sum(CODE in each for each in results) >= 2, await sandbox.problem()
    files = [
        tmp_path / "news",
        tmp_path / "pitfalls.jsonl",
        *(each for name in SHOWN for each in data.rglob(name)),
    ]
    seen = {str(each): each.read_text(errors="replace") for each in files}
    seen["requests"] = json.dumps([each.body for each in server.requests])
    assert [(name, secret) for name in seen for secret in planted if secret[:16] in seen[name]] == []


async def test_a_file_that_a_program_wrote_is_exported_unaltered_with_a_warning(squad, tmp_path):
    write(tmp_path, {"key": private_key("own")})
    role = {"key": "worker", "backend": "command", "command": ["cp", str(tmp_path / "key"), "output.md"]}
    ended = await run(squad, blueprint([step("a")], role))
    with pytest.warns(UserWarning, match="may hold secrets: output.md"):
        squad.export(ended.id, tmp_path / "out")
    assert (tmp_path / "out/output.md").read_text() == output(ended) == private_key("own")
