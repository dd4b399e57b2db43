"""Waits for a provider, and what its calls used."""

import time

import pytest

from squad_core.model.usage import Usage
from squad_tui.cli.run_report import usage_text
from tests.model_server import error
from tests.providers import Trouble, Turn, serve
from tests.runs import blueprint, step

PLAN = blueprint([step("a", "writer")], {"key": "writer"})


def use(server, monkeypatch):
    own = {"AGENT_SQUAD_LLM_KIND": server.kind, "AGENT_SQUAD_LLM_API_KEY": server.key}
    for name, value in (server.environment | own).items():
        monkeypatch.setenv(name, value)


def test_many_tries_print_one_line_and_the_usage_says_what_was_cached(cli, job, monkeypatch):
    answer = Turn("Done.", cached_tokens=60, reasoning_tokens=5)
    with serve("deepseek", [*[Trouble.OVERLOADED] * 8, answer]) as server:
        use(server, monkeypatch)
        result = cli(*job(PLAN), "--option", "max_cost=0")
    assert (result.code, result.out.count("Waiting for env"), result.out.count("Next try")) == (0, 1, 1)
    assert "100 tokens in (60% cached), 20 out (5 reasoning)" in result.out


def test_a_run_that_an_outage_paused_says_so_in_the_list(cli, job, monkeypatch):
    with serve("deepseek", lambda asked: Trouble.OVERLOADED) as server:
        use(server, monkeypatch)
        result = cli(*job(PLAN), "--option", "outage_s=0.05")
    assert (result.code, "runs resume" in result.out) == (3, True)
    assert "paused (The provider env has been unavailable" in cli("runs", "list").out


def test_the_list_and_inspect_name_the_provider_that_is_awaited(cli, job, spawn, monkeypatch):
    with serve("deepseek", lambda asked: Trouble.OVERLOADED) as server:
        server.trouble = lambda *_: error(503, "Busy", retry_after=90)
        use(server, monkeypatch)
        driver = spawn(*job(PLAN))
        assert any("Waiting for env" in line for line in driver.stdout)
        run = cli("runs", "list", "--json").json[0]["id"]
        assert "Awaiting: env, next try in " in cli("runs", "inspect", run).out
        assert cli("runs", "inspect", run, "--json").json["awaiting"]["provider"] == "env"
        deadline = time.monotonic() + 30
        while "running (awaits env, next try in " not in cli("runs", "list").out:
            assert time.monotonic() < deadline, "The list never showed the wait"


@pytest.mark.parametrize(
    ("estimated", "text"),
    [
        (True, "~1,000 tokens in, ~20 out; estimated, since 2 calls reported nothing"),
        (False, "at least 1,000 tokens in, 20 out"),
    ],
)
def test_an_estimate_is_told_from_a_lower_bound(estimated, text):
    assert (
        usage_text(Usage(input_tokens=1000, output_tokens=20, unmetered_calls=2, estimated=estimated)) == text
    )
