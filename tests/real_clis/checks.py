"""The real programs, against a scripted server. `make real-clis` runs this; plain pytest does not collect it."""

import json
import re
import socket
from pathlib import Path

import pytest

from squad_core.processes.outside_agents import UNCONFINED
from tests.backends.coding_cli.yard import candidate, contract
from tests.console.dialogs.scenes import open_gate
from tests.console.dialogs.seat import seat_at
from tests.model_server import MODEL, ModelServer, Response, calls, error
from tests.providers.base import Trouble, Turn
from tests.providers.messages import Anthropic
from tests.repositories import BUGGY, FIXED, delivered, repository, tree_of
from tests.runs import blueprint, output, run, start, step, until

FIX = "sed -i 's/a - b/a + b/' calc.py"
RECEIPT = '{"status": "completed", "summary": "Fixed add."}'
ACP_PLAN = blueprint(
    [step("fix", "agent")],
    {"key": "agent", "backend": "acp", "command": ["codex-acp"], "bash_permission": "ask"},
)
CODEX = """
model = "{model}"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
[model_providers.scripted]
name = "Scripted"
base_url = "{url}"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def responds(item):
    """One item, in the Responses API, which is all that Codex speaks."""
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return Response(
        events=[
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r", "usage": usage}},
        ]
    )


def fixes(**more):
    """Runs the fix in the shell, and gives a receipt once that has a result."""

    def script(request):
        if "messages" in request.body:
            return RECEIPT if request.results else calls(("bash", {"command": FIX}))
        if any(each.get("type") == "function_call_output" for each in request.body["input"]):
            content = [{"type": "output_text", "text": RECEIPT}]
            return responds({"type": "message", "id": "m", "role": "assistant", "content": content})
        arguments = json.dumps({"cmd": FIX, **more})
        return responds(
            {"type": "function_call", "call_id": "c", "name": "exec_command", "arguments": arguments}
        )

    return script


@pytest.fixture
def server(tmp_path, monkeypatch):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this with `make real-clis`."
    home = tmp_path / "home"
    with ModelServer() as server:
        provider = {
            "baseUrl": server.url,
            "api": "openai-completions",
            "apiKey": "none",
            "models": [{"id": MODEL}],
        }
        files = {
            ".codex/config.toml": CODEX.format(model=MODEL, url=server.url),
            ".pi/agent/models.json": json.dumps({"providers": {"scripted": provider}}),
            ".pi/agent/settings.json": json.dumps({"retry": {"enabled": False}}),
        }
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        quiet = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1", "NO_BROWSER": "1"}
        for name, value in {"HOME": str(home), "INITIAL_AGENT_MODE": "read-only", **quiet}.items():
            monkeypatch.setenv(name, value)
        yield server


async def attempt(squad, tmp_path, adapter, model=MODEL):
    files = {"calc.py": BUGGY, "AGENT-EXECUTION.md": contract(candidate(adapter, model, "timeout_s = 60"))}
    root, told = repository(tmp_path / "repository", files), []
    controller = await squad.repository(root).controller(
        "Fix add.", allow=["calc.py"], log=lambda kind, text, name="": told.append((kind, text))
    )
    report = await controller.run()
    print(*told, sep="\n")
    return report, (root / "calc.py").read_text(), told


@pytest.mark.parametrize("adapter", ["codex", "pi"])
async def test_it_completes_a_unit(adapter, server, squad, tmp_path):
    server.script = fixes()
    report, calc, told = await attempt(squad, tmp_path, adapter)
    assert (report.status, report.detail, calc) == ("completed", "Fixed add.", FIXED)
    assert ("status", UNCONFINED) not in told
    assert any(kind == "tool_call" and "sed -i" in text for kind, text in told)


@pytest.mark.parametrize("adapter", ["codex", "pi"])
@pytest.mark.parametrize(("code", "statuses"), [(500, ["failed-clean"] * 3), (401, ["unavailable"])])
async def test_a_server_error_is_a_failure(adapter, code, statuses, server, squad, tmp_path):
    server.script = lambda request: error(code)
    report, calc, _ = await attempt(squad, tmp_path, adapter)
    assert ([each.status for each in report.attempts], calc) == (statuses, BUGGY)
    assert len(server.requests) >= len(statuses)


class ForClaudeCode(Anthropic):
    def check(self, asked):
        """Claude Code sends beta fields, which the mock does not know."""


@pytest.fixture
def claude(server, monkeypatch):
    with ForClaudeCode() as mock:
        given = {"ANTHROPIC_BASE_URL": mock.url.removesuffix("/v1"), "ANTHROPIC_API_KEY": mock.key}
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}
        for name, value in (given | quiet).items():
            monkeypatch.setenv(name, value)
        yield mock


@pytest.mark.parametrize("permission", ["allow", "deny"])
async def test_claude_code_reads_its_inputs_and_runs_commands_if_allowed(claude, squad, tmp_path, permission):
    def script(asked):
        if asked.results:
            return RECEIPT
        own = Path(re.search(r"which you can only read, is (\S+)\.", asked.text)[1])
        reads = [*own.rglob("notes.txt"), *own.parents[1].glob("context/materials_text/*")]
        # Claude Code runs a bare `sed` in its workspace without asking, as an edit.
        fix = ("Bash", {"command": "sh fix.sh"})
        return Turn(calls=[*(("Read", {"file_path": str(each)}) for each in reads), fix])

    claude.script = script
    terms = contract(candidate("claude-code", claude.model, "timeout_s = 60"))
    root = repository(tmp_path / "repository", {"calc.py": BUGGY, "fix.sh": FIX, "AGENT-EXECUTION.md": terms})
    (material := tmp_path / "given.txt").write_text("From the operator.")
    writer = {"key": "worker", "backend": "command", "command": ["sh", "-c", "echo From a step. > notes.txt"]}
    coder = {"key": "coder", "backend": "coding-cli", "bash_permission": permission}
    plan = blueprint([step("note"), step("fix", "coder", needs=["note"])], writer, coder)
    done = await run(squad, plan, project=root, materials=[material])
    results = "\n".join(claude.requests[-1].results)
    assert done.status == "completed", done.reason
    assert "From a step." in results and "From the operator." in results
    assert ("+    return a + b" in squad.project_diff(done.id, "fix")) == (permission == "allow"), results


@pytest.mark.parametrize(("code", "statuses"), [(500, ["failed-clean"] * 3), (401, ["unavailable"])])
async def test_a_server_error_is_a_failure_of_claude_code(code, statuses, claude, squad, tmp_path):
    claude.key = claude.key if code == 500 else "another"
    claude.troubles = {Trouble.OVERLOADED: (500, "Internal server error", "api_error")}
    claude.script = lambda asked: Trouble.OVERLOADED
    report, calc, _ = await attempt(squad, tmp_path, "claude-code", claude.model)
    assert ([each.status for each in report.attempts], calc) == (statuses, BUGGY)
    assert len(claude.requests) >= len(statuses)


async def test_an_acp_agents_permission_request_is_answered_in_the_dialog(server, data, tmp_path):
    server.script = fixes(sandbox_permissions="require_escalated", justification="To fix add.")
    root = repository(tmp_path / "repository", {"calc.py": BUGGY})
    async with seat_at(data, (120, 40)) as seat:
        run_id = await seat.app.link.call(lambda squad: start(squad, ACP_PLAN, project=root))
        await until(lambda: (now := seat.squad.inspect(run_id)).pending or now.status.ended)
        assert seat.squad.inspect(run_id).pending, seat.squad.inspect(run_id).reason
        print(seat.squad.inspect(run_id).pending[0].question)
        await seat.sees("1 needs you")
        await open_gate(seat.pilot, run_id)
        await seat.sees("sed -i")
        calc = tree_of(seat.squad.folder(run_id)) / "calc.py"
        assert calc.read_text() == BUGGY
        await seat.press("down", "enter")
        assert await seat.ended(run_id) == "completed"
        assert (seat.decisions(run_id), delivered(seat.squad.inspect(run_id), "calc.py")) == (
            [("once", "")],
            FIXED,
        )


async def test_an_acp_agents_server_error_fails_the_step(server, squad):
    server.script = lambda request: error(500)
    done = await run(squad, ACP_PLAN)
    assert done.status == "failed", output(done)
