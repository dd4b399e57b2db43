"""The benchmarks still run, count only work that was done, and judge their targets rightly."""

import pytest

from benchmarks.cases import OURS, Area, AtMost, Case, Faster, Growth, Probe
from benchmarks.environments import Peer
from benchmarks.measuring import Gap, Results, measure
from benchmarks.report import BEGIN, END, report, write
from benchmarks.workloads.job import Job, Shape


@pytest.mark.parametrize("shape", [Shape.CHAIN, Shape.CHAT, Shape.GATE])
def test_a_small_workload_passes_its_own_check(tmp_path, shape):
    probe = Probe("benchmarks.workloads.on_squad", (shape.value, "4", ""))
    results = measure([probe], 1, tmp_path, peers=False)
    assert not results.gaps
    assert results.median(probe, "kb_a_step") > 1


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


def test_figures_replace_only_what_is_between_the_markers(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"before\n{BEGIN}\nold\n{END}\nafter\n")
    write(page, "new")
    assert page.read_text() == f"before\n{BEGIN}\nnew\n{END}\nafter\n"
