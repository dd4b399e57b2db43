"""Every secret that agent-squad is set up with stays out of other roles' programs, and out of logs."""

import json

import pytest

from squad_core import Squad
from tests.runs import blueprint, folder, output, run, step

SECRET = "c0ffee-5ecret-value"
HOLDERS = [
    {"backend": "a2a", "url": "http://127.0.0.1:1", "token_env": "THEIR_KEY"},
    {"mcp_servers": {"s": {"url": "http://127.0.0.1:1", "token_env": "THEIR_KEY"}}},
    {"mcp_servers": {"s": {"url": "http://127.0.0.1:1", "header_env": {"X-Id": "THEIR_KEY"}}}},
    {"mcp_servers": {"s": {"command": ["true"], "env": ["THEIR_KEY", "NODE_ENV"]}}},
]


def program(script, **fields):
    role = {"key": "worker", "backend": "command", "command": ["sh", "-c", script], **fields}
    return blueprint([step("a")], role)


def log(result):
    return (folder(result, "a") / "execution.log").read_text()


@pytest.fixture(autouse=True)
def _variables(monkeypatch):
    for name, value in {"THEIR_KEY": SECRET, "ALIAS": SECRET, "NODE_ENV": "production"}.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("holder", HOLDERS)
async def test_another_roles_secret_is_withheld_and_redacted(squad, holder):
    squad.add_role({"key": "other", **holder})
    result = await run(squad, program(f'echo "[$THEIR_KEY$ALIAS] $NODE_ENV"; echo {SECRET} >&2'))
    assert output(result) == "[] production\n"
    assert "production" in log(result) and "[redacted]" in log(result) and SECRET not in log(result)


async def test_a_role_that_only_another_blueprint_has_counts_too(squad):
    squad.add_blueprint(blueprint([step("a")], {"key": "worker", **HOLDERS[0]}, key="other"))
    assert output(await run(squad, program('echo "[$THEIR_KEY]"'))) == "[]\n"


async def test_a_program_gets_the_secret_that_its_own_role_names(squad):
    result = await run(
        squad, program('echo "$THEIR_KEY"; echo "$THEIR_KEY" >&2; false', token_env="THEIR_KEY")
    )
    assert "[redacted]" in result.reason and SECRET not in result.reason + log(result)


async def test_no_role_can_name_the_providers_key(data, monkeypatch):
    monkeypatch.setenv("AGENT_SQUAD_LLM_API_KEY", SECRET)
    async with Squad(data) as squad:
        assert output(await run(squad, program('echo "[$THEIR_KEY]"', token_env="THEIR_KEY"))) == "[]\n"


async def test_a_token_made_after_the_start_is_redacted(squad, data):
    (data / "agent-token").write_text(SECRET + "\n")
    result = await run(squad, program(f"cat {data}/agent-token"))
    assert SECRET not in log(result) + json.dumps((data / "runs" / result.id / "events.jsonl").read_text())
