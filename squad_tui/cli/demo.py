"""Plays the demo: in the console, or printed with its gates decided as the script says."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from squad_core import Squad
from squad_core.locales import phrase, tr, worded
from squad_core.model.endings import RunStatus
from squad_core.model.gates import Actor, Decision, Gate
from squad_core.model.reports import Run
from squad_tui.cli.driving import execute, give
from squad_tui.cli.following import follow
from squad_tui.cli.printer import faint, status, strong
from squad_tui.cli.session import Code, Session
from squad_tui.demo.scenario import Scenario, scenarios
from squad_tui.figures import status_word

DECIDER = phrase("the demo script, not a person")
_PACE = 0.01


def play(data: Path | None, headless: bool = False, as_json: bool = False) -> int:
    """Returns the exit code. Without `data`, nothing is left behind."""
    with nullcontext(data) if data else TemporaryDirectory(prefix="agent-squad-demo-") as folder:
        if headless or as_json or not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
            session = Session(Path(folder), as_json)
            return execute(session, _play_all(session)) or Code.OK
        from squad_tui.demo.tour import open_demo

        return open_demo(Path(folder))


async def decide(squad: Squad, run_id: str, gate: Gate, decision: Decision) -> bool:
    """An answer is given as an agent's, so it is no verified fact. A choice needs the operator's rights."""
    actor = Actor.HUMAN if decision.choice else Actor.AGENT
    return await squad.respond(
        run_id, gate.id, choice=decision.choice, answer=decision.answer, actor=actor, by=worded(DECIDER)
    )


async def _play_all(session: Session) -> Code:
    out = session.progress
    out.line(
        tr("These runs are scripted: no model is called, no command runs, and the demo decides the gates.")
    )
    runs = [await _play(session, scenario) for scenario in scenarios()]
    session.show(runs)
    if astray := [run for run in runs if run.status is not RunStatus.COMPLETED]:
        lines = (
            tr("Run {} left its script and is {}. {}", run.id, status_word(run.status), run.reason)
            for run in astray
        )
        session.complain("\n".join(lines))
        return Code.FAILED
    out.line()
    out.line(
        tr("All {} runs ended as scripted. In a terminal, `agent-squad demo` lets you decide.", len(runs))
    )
    return Code.OK


async def _play(session: Session, scenario: Scenario) -> Run:
    squad, out = session.squad, session.progress
    out.line()
    out.line(strong(scenario.title), "  ", faint(scenario.about))
    run_id = session.followed = await scenario.start(squad, _PACE)
    run = await follow(squad, run_id, out)
    while run.pending and (decision := scenario.decisions.get(run.pending[0].kind)):
        order = partial(decide, squad, gate=run.pending[0], decision=decision)
        run = await give(session, run_id, order) or await squad.wait(run_id)
    out.line(strong(tr("Run {}: ", run.id)), status(run.status))
    if run.deliverable:
        out.line()
        out.block(squad.files(run.id).output.read()[0], 4)
    return run
