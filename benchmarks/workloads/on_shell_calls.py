"""An agent's own program makes 60 shell calls that print 4 KB each: `FOLDER ROUND squad`, `… pi` or `… codex`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.environments import CODEX, NODE, PI
from benchmarks.workloads.job import require
from benchmarks.workloads.prompts import TimedServer, cached_bytes
from tests.model_server import MODEL, Request, Response, calls
from tests.repositories import repository, write

_CALLS, _CONTEXT_TOKENS = 60, 128_000
_CACHED_PRICE = 0.1
_GOAL = "Read the files and say what they hold."
_OFFLINE = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}


def _reply(request: Request, number: int) -> object:
    command = f"cat f{number}.txt" if number <= _CALLS else ""
    if "messages" in request.body:
        names = {each["function"]["name"] for each in request.body["tools"]}
        return calls(("shell" if "shell" in names else "bash", {"command": command})) if command else "Words."
    call = {"call_id": f"c{number}", "name": "exec_command", "arguments": json.dumps({"cmd": command})}
    answer = {"id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "Words."}]}
    item = {"type": "function_call", **call} if command else {"type": "message", **answer}
    return Response(
        events=[
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]
    )


def _settings(url: str) -> dict[str, str]:
    models = [{"id": MODEL, "contextWindow": _CONTEXT_TOKENS}]
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": models}
    return {
        "data/config.toml": f'[providers.p]\nbase_url = "{url}"\nmodel = "{MODEL}"\ncontext_tokens = {_CONTEXT_TOKENS}\n',
        "data/roles.d/worker.json": '{"key": "worker", "bash_permission": "allow"}',
        ".pi/agent/models.json": json.dumps({"providers": {"p": provider}}),
        ".codex/config.toml": f'model = "{MODEL}"\nmodel_provider = "p"\ncheck_for_update_on_startup = false\n'
        f'analytics.enabled = false\n[model_providers.p]\nname = "p"\nbase_url = "{url}"\nwire_api = "responses"\n',
    }


def measure(home: Path, name: str) -> dict[str, float]:
    files = {f"f{n}.txt": f"File {n} holds this line of words, again.\n" * 100 for n in range(1, _CALLS + 1)}
    project = repository(home / "repo", files)
    direct = ["--project", ".", "--option", "entry=direct", "--data", home / "data"]
    command = {
        "squad": [sys.executable, "-m", "squad_tui", "run", _GOAL, *direct],
        "pi": [PI.program("pi"), "--mode", "json", "--provider", "p", "--model", MODEL, _GOAL],
        "codex": [CODEX.program("codex"), "exec", "--json", "-s", "workspace-write", _GOAL],
    }[name]
    kept = {key: os.environ[key] for key in ("PYTHONPATH",) if key in os.environ}
    environment = {"PATH": f"{NODE}/bin:{os.environ['PATH']}", "HOME": str(home), **_OFFLINE, **kept}
    with TimedServer(lambda request: _reply(request, len(server.requests))) as server:
        write(home, _settings(server.url))
        subprocess.run(command, cwd=project, env=environment, stdout=subprocess.DEVNULL, check=True)
    prompts = server.prompts
    require(len(prompts) == _CALLS + 1 and b"File %d holds" % _CALLS in prompts[-1], f"{name} left calls out")
    billed = sum(map(len, prompts)) - (1 - _CACHED_PRICE) * cached_bytes(prompts)
    return {"first_kb": len(prompts[0]) / 1000, "billed_kb": billed / 1000, "call_ms": server.gap_ms}


if __name__ == "__main__":
    if sys.argv[-1] != "isolated":
        # Starts again with no network but loopback, so that no peer can reach its maker.
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.orig_argv[1:]]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *inside, "isolated"])
    print(json.dumps(measure(Path(sys.argv[1]).resolve(), sys.argv[3])))
