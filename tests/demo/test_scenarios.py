import json
import tempfile
from pathlib import Path

import pytest

from squad_core import Squad
from squad_core.model.gates import Decision
from squad_core.topologies.leader.ledger import Ledger
from squad_core.topologies.review.findings import ReviewState
from squad_tui.cli import demo
from squad_tui.cli.demo import play
from squad_tui.demo.scenario import scenarios
from tests.runs import blueprint, output, scripted, step

SCENARIOS = {each.key: each for each in scenarios()}
TYPED = 'My "own" [words] 我的话'
CHANGES = [
    ("pricing", "permission", {"choice": "once"}, "completed", "Move to €4"),
    ("pricing", "permission", {"choice": "same"}, "completed", "Move to €4"),
    ("pricing", "permission", {"choice": "approve"}, "completed", "Move to €4"),
    ("pricing", "permission", {"choice": "reject"}, "degraded", "Do not change the price yet"),
    ("pricing", "gap", {"answer": TYPED}, "completed", TYPED),
    ("pricing", "gap", {"choice": "skip"}, "completed", "**assumes** that nothing was promised"),
    ("export", "escalation", {"answer": TYPED}, "completed", TYPED),
    ("naming", "clarification", {"answer": TYPED}, "completed", TYPED),
    ("release", "confirmation", {"choice": "approve"}, "completed", "2.4 is out"),
    ("release", "adjustment", {"choice": "approve"}, "completed", "took us 14 minutes"),
    ("release", "adjustment", {"choice": "reject"}, "completed", "We have not tried that"),
    ("release", "quality_review", {"choice": "approve"}, "completed", "2.4 is out"),
    ("release", "quality_review", {"choice": "repair"}, "completed", "2.4 is out"),
    ("release", "quality_review", {"choice": "fail"}, "failed", "its checks failed"),
    *(
        (key, kind, {"choice": "abort"}, "cancelled", f"Aborted at the {kind} gate")
        for key, scenario in SCENARIOS.items()
        for kind in scenario.decisions
        if kind != "quality_review"
    ),
]


async def finish(squad, run_id, decisions):
    while (run := await squad.wait(run_id)).pending:
        await demo.decide(squad, run_id, run.pending[0], decisions[run.pending[0].kind])
    return run


async def played(squad, key, **changed):
    scenario = SCENARIOS[key]
    decisions = scenario.decisions | {kind: Decision(**each) for kind, each in changed.items()}
    return await finish(squad, await scenario.start(squad, pace=0), decisions)


def test_headless_meets_every_gate_and_fills_every_main_pane(data, capsys):
    assert play(data, as_json=True) == 0
    printed = capsys.readouterr()
    squad = Squad(data)
    states = {
        run["topology"] or run["goal"]: squad.history(run["id"]).state for run in json.loads(printed.out)
    }
    gates = [row for state in states.values() for row in state.gates.values()]
    assert {row.gate.kind for row in gates} == {
        *("clarification", "confirmation", "gap", "adjustment", "permission", "quality_review", "escalation")
    }
    assert all(demo.DECIDER in row.decision.by for row in gates)
    assert not any(fact.source == "human" for state in states.values() for fact in state.facts)
    assert {(row.gate.kind, choice) for row in gates for choice in row.gate.choices} == {
        (kind, decision["choice"]) for _, kind, decision, *_ in CHANGES if "choice" in decision
    }
    assert {"stall", "replan", "close"} <= {entry.kind for entry in states["leader"].part(Ledger).entries}
    assert states["group_chat"].chat_turns == 6
    assert [each.verdict for each in states["review"].part(ReviewState).findings.values()].count("pass") == 3
    assert "Dropped 2 unverified" in printed.err
    assert printed.err.count("The field model was set by scope.") == 1
    assert "{rest}" not in printed.err


def test_with_no_terminal_it_prints_and_leaves_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert play(None) == 0
    assert "ended as scripted" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_a_run_that_leaves_its_script_fails_the_demo(data, monkeypatch, capsys):
    monkeypatch.setattr(demo, "scenarios", lambda: [SCENARIOS["naming"].but(decisions={})])
    assert play(data, headless=True) == 1
    assert "left its script and is waiting" in capsys.readouterr().err


@pytest.mark.parametrize(("key", "kind", "decision", "status", "text"), CHANGES)
async def test_each_decision_leads_somewhere(squad, key, kind, decision, status, text):
    run = await played(squad, key, **{kind: decision})
    assert run.status == status, run.reason
    assert text in (output(run) if run.deliverable else run.reason)


async def test_a_note_on_a_repair_enters_the_release_notes(squad):
    run = await played(squad, "release", quality_review={"choice": "repair", "answer": TYPED})
    assert TYPED in squad.history(run.id).state.steps["notes"].result.output


async def test_the_chat_answers_an_operator_who_speaks(squad):
    scenario = SCENARIOS["naming"]
    waiting = await squad.wait(await scenario.start(squad, pace=0))
    await squad.speak(waiting.id, TYPED)
    assert f"你刚才说：“{TYPED}”" in output(await finish(squad, waiting.id, scenario.decisions))


async def test_the_operators_roles_blueprints_and_options_are_untouched_and_unused(squad, data):
    for key in {role.key for scenario in scenarios() for role in scenario.roles}:
        squad.add_role(scripted(key, {"error": "The operator's role ran."}))
    fitting = {
        "keywords": ["pricing", "export", "review", "起名", "announce"],
        "template": "# Mine",
        "options": {"max_total_steps": 1},
    }
    squad.add_blueprint(blueprint([step("mine")], **fitting))
    (data / "config.toml").write_text('hitl_mode = "disabled"\n[options]\nmax_tokens = 1\n')

    def own_files():
        return {path: path.read_bytes() for path in [*data.glob("*.d/*"), Path(data, "config.toml")]}

    before = own_files()
    for key in SCENARIOS:
        run = await played(squad, key)
        assert run.status == "completed", run.reason
    assert own_files() == before
