"""Plays the scenarios' agents, at a pace that a presenter can hold and hurry."""

import asyncio
import time

from rich.cells import cell_len

from squad_core import Squad
from squad_core.api.scripted_agents import Cue, ScriptedReply, add_backend
from squad_tui.demo.scenario import BACKEND, FIX, REPORT, AgentScript, Scenario, Turn, add_planners, scenario

_CELLS_A_SECOND = 40
_PAUSE_S = 2
"""After each reply, for reading it."""
_TICK_S = 0.08
_HURRY_S, _HURRY_TIMES = 3, 12


class Player:
    """Stands in for the model of every agent. The interface's thread sets and reads its attributes."""

    def __init__(self, pace: float = 1) -> None:
        """`pace` scales every delay."""
        self.held = False
        self.awaits_steering = False
        """Whether an agent that can be steered waits for that."""
        self.waiting: set[str] = set()
        """The runs in which one does."""
        self.steered: set[str] = set()
        """The runs in which one has changed course."""
        self._pace = pace
        self._hurried_until = 0.0
        self._answered: set[tuple[str, str, str]] = set()

    def install(self, squad: Squad) -> None:
        add_backend(BACKEND, self._reply)
        add_planners(squad)

    def hurry(self) -> None:
        self.held, self._hurried_until = False, time.monotonic() + _HURRY_S

    async def _reply(self, cue: Cue) -> ScriptedReply:
        played, agent = _script_of(cue)
        name, turns = _course(agent, cue)
        if name == "steered":
            self.steered.add(cue.run_id)
        self._admit_script(cue, played.suggestion if name != "turns" else "")
        numbered = ((f"{name}{number}", turn) for number, turn in enumerate(turns))
        call_id, turn = next(each for each in numbered if each[0] not in cue.called or not each[1].tool)
        await self._stream(turn.say, cue)
        if turn.awaits_steering:
            await self._wait_for_steering(cue)
        return ScriptedReply(turn.say, call_id, turn.tool, turn.arguments)

    def _admit_script(self, cue: Cue, understood: str) -> None:
        """Says once that it cannot act on the operator's own words, rather than seem to."""
        said = cue.operator_said[-1] if cue.operator_said else ""
        if not said or (understood and understood in said) or (cue.run_id, cue.role, said) in self._answered:
            return
        self._answered.add((cue.run_id, cue.role, said))
        if understood:
            note = cue.language.say("I only follow a script, so I take that as “{words}”", words=understood)
        else:
            note = cue.language.say("I only follow a script, so I go on as before.")
        cue.show(f"{note}\n\n")

    async def _stream(self, text: str, cue: Cue) -> None:
        writing_s = cell_len(text) / _CELLS_A_SECOND * self._pace
        elapsed, shown = 0.0, 0
        while self.held or elapsed < writing_s + _PAUSE_S * self._pace:
            began = time.monotonic()
            await asyncio.sleep(_TICK_S)
            if not self.held:
                elapsed += (time.monotonic() - began) * (_HURRY_TIMES if began < self._hurried_until else 1)
            if writing_s and (due := min(len(text), int(len(text) * elapsed / writing_s))) > shown:
                cue.show(text[shown:due])
                shown = due
        if rest := text[shown:]:
            cue.show(rest)

    async def _wait_for_steering(self, cue: Cue) -> None:
        self.waiting.add(cue.run_id)
        try:
            while (self.awaits_steering or self.held) and not cue.has_mail():
                await asyncio.sleep(_TICK_S)
        finally:
            self.waiting.discard(cue.run_id)


def _script_of(cue: Cue) -> tuple[Scenario, AgentScript]:
    """A role that the operator has renamed in the plan plays the report's first part."""
    both = [scenario(key, cue.language) for key in (REPORT, FIX)]
    parts = [(each, agent) for each in both for agent in each.agents]
    return next((part for part in parts if part[1].key == cue.role), parts[0])


def _course(agent: AgentScript, cue: Cue) -> tuple[str, tuple[Turn, ...]]:
    """Which of its lists of replies the agent is on."""
    if cue.handed_back:
        return ("revised", agent.revised) if agent.revised else ("turns", (Turn(say=cue.handed_back),))
    return ("steered", agent.steered) if cue.operator_said and agent.steered else ("turns", agent.turns)
