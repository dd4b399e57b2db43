"""The benchmarks still run, count only work that was done, and judge their targets rightly."""

import pytest
import typer
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher

from benchmarks.areas import commands, reading, server
from benchmarks.cases import OURS, Area, AtMost, Case, Faster, Growth, Probe, Within
from benchmarks.environments import Peer
from benchmarks.measuring import Gap, Results, measure
from benchmarks.report import report
from benchmarks.workloads.job import Job, Shape
from benchmarks.workloads.prompts import cached_bytes
from squad_core.server.app import build
from squad_core.server.auth import CARD, AccessTokens
from squad_core.server.streams import Streams
from squad_tui.cli.parsing import Group
from squad_tui.cli.root import root
from squad_tui.cli.session import Session


def command_names(group):
    context = typer.Context(group, obj=Session())
    for name in group.list_commands(context):
        member = group.get_command(context, name)
        yield from (
            (f"{name} {each}" for each in command_names(member)) if isinstance(member, Group) else [name]
        )


def test_every_command_is_timed_or_says_why_not():
    names = set(command_names(root()))
    timed = {name for name in names for row in commands.COMMANDS if f"{row} ".startswith(f"{name} ")}
    assert names - timed == commands.UNTIMED.keys()


def test_every_endpoint_is_timed_or_says_why_not(squad):
    app = build(squad, Streams(squad), AccessTokens.load(squad.data))
    names = {
        f"{method.upper()} {path}" for path, methods in app.openapi()["paths"].items() for method in methods
    }
    names |= {
        f"GET {app.openapi_url}",
        f"GET {CARD}",
        *(f"A2A {each}" for each in JsonRpcDispatcher.METHOD_TO_MODEL),
    }
    assert names - set(server.ENDPOINTS) == server.UNTIMED.keys()


def test_each_endpoint_gets_its_figure(tmp_path):
    probe = Probe("benchmarks.workloads.on_server", ("endpoints", "2", "2"))
    results = measure([probe], 1, tmp_path, peers=False)
    assert results.samples[probe][0].keys() == set(server.ENDPOINTS)


@pytest.mark.parametrize("shape", [Shape.CHAIN, Shape.CHAT, Shape.GATE, Shape.LEADER])
def test_a_small_workload_passes_its_own_check(tmp_path, shape):
    probe = Probe("benchmarks.workloads.on_squad", (shape.value, "4", ""))
    results = measure([probe], 1, tmp_path, peers=False)
    assert not results.gaps
    assert results.median(probe, "kb_a_step") > 1


def test_no_amount_of_the_reading_workload_is_changed(tmp_path):
    (probe,) = reading.READING.cases[0].columns[OURS]
    assert measure([probe], 1, tmp_path, peers=False).median(probe, "changed") == 0


@pytest.mark.parametrize("steps", [[0], [0, 0], [0, 1, 1]])
def test_a_step_that_is_left_out_or_repeated_fails_the_measurement(tmp_path, steps):
    job = Job(str(tmp_path), "1", "chain", "2", "")
    for step in steps:
        job.work(0, step)
    with pytest.raises(SystemExit, match="should run once"):
        job.check_calls()


@pytest.mark.parametrize(
    ("target", "met"),
    [
        (AtMost(10), True),
        (AtMost(9), False),
        (Faster(2, ("slow",)), True),
        (Faster(2, ("slow", "quick")), False),
        (Within(0.5, "slow"), True),
        (Within(0.5, "quick"), False),
        (Growth(2, (OURS, "quick", "slow")), True),
        (Growth(1.5, (OURS, "quick", "slow")), False),
    ],
)
def test_a_target_is_met_or_missed(target, met):
    assert target.judge({OURS: 10, "quick": 15, "slow": 30}).met is met


def test_a_peer_that_cannot_be_installed_leaves_its_target_unjudged(tmp_path):
    ours, theirs = Probe("ours"), Probe("theirs", peer=Peer("other", "other", "==1"))
    case = Case("chain", "Chain", "ms", " ms", Faster(2, ("Other",)), {OURS: [ours], "Other": [theirs]})
    results = Results({ours: [{"ms": 10}, {"ms": 90}, {"ms": 20}]}, {theirs: Gap.NOT_INSTALLED})
    row = report([Area("engine", "Engine", [case])], results, "bench", 3, tmp_path).splitlines()[-1]
    assert "| 20 ms | could not be installed |" in row
    assert row.endswith("| not judged |")


def test_a_cache_serves_the_longest_prefix_of_any_earlier_prompt():
    assert cached_bytes([b"abcd", b"xy", b"abce", b"abce", b"xyz"]) == 3 + 4 + 2


def test_a_chat_turn_and_a_report_stay_within_their_sizes(tmp_path):
    chat, team = (
        Probe("benchmarks.workloads.on_requests", each) for each in (("chat", "2"), ("report", "10"))
    )
    results = measure([chat, team], 1, tmp_path, peers=False)
    assert results.median(chat, "kb") <= 1.5
    assert results.median(team, "uncached") <= 15
