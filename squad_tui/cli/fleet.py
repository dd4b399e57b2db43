"""The `fleet` command: every agent at work or waiting."""

from squad_core.api.project_names import project_name
from squad_core.locales import tr, worded
from squad_core.model.fleet import Agent, AgentStatus, Fleet
from squad_core.model.text import first_line
from squad_tui import figures
from squad_tui.cli.parsing import OfProject
from squad_tui.cli.printer import Part, Style, Styled, faint
from squad_tui.cli.session import Session

_TITLE_SIZE, _SAID_SIZE = 30, 60
_STYLES = {AgentStatus.LOOPING: Style.BAD, AgentStatus.WORKING: Style.ACTIVE}


def fleet(session: Session, project: OfProject = None) -> None:
    """Show what every agent is doing, over all runs."""
    found = session.squad.fleet(project)
    session.show(found, lambda: _print(session, found))


def _print(session: Session, found: Fleet) -> None:
    now, named = session.squad.clock(), any(agent.project for agent in found.agents)
    if found.agents:
        heads = [tr("RUN"), *[tr("PROJECT")] * named, tr("GOAL"), tr("STEP"), tr("ROLE"), tr("STATUS")]
        heads += [tr("MOVED"), tr("CONTEXT"), tr("COST"), tr("DOING")]
        session.out.table(heads, (_row(agent, now, named) for agent in found.agents))
    else:
        session.out.line(tr("No agent is at work or waiting."))
    if spent := figures.spent_today(found.today):
        session.out.line(faint(spent))


def _row(agent: Agent, now: float, with_project: bool) -> list[Part]:
    return [
        agent.run_id,
        *[project_name(agent.project)] * with_project,
        first_line(worded(agent.title), _TITLE_SIZE),
        agent.step,
        agent.role_name,
        Styled(figures.status_word(agent.status), _STYLES.get(agent.status, Style.NOTICE)),
        figures.since(now - agent.moved),
        figures.amount(agent.context_tokens) if agent.context_tokens else "",
        figures.cost(agent.usage),
        " · ".join(filter(None, [worded(agent.doing), agent.said[-_SAID_SIZE:]])),
    ]
