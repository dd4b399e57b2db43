"""mailbox: mail wakes a role that has no step left. Mail itself works in any topology."""

from pydantic import PositiveInt

from squad_core.locales import phrase
from squad_core.model import entries as e
from squad_core.model.boards import MessageKind
from squad_core.model.contract import Contract
from squad_core.model.endings import Ending
from squad_core.model.options import Options
from squad_core.model.plans import Sketch
from squad_core.model.reasons import Why
from squad_core.model.rows import StepRow
from squad_core.model.state import RunState
from squad_core.model.steps import Origin, Step
from squad_core.model.text import Language
from squad_core.topologies import duties
from squad_core.topologies.graph import Briefing, Moves, Topology, ending_with, roster


class MailOptions(Contract):
    max_turns: PositiveInt = 8


class Mailbox(Topology):
    summary = phrase("Roles write to each other, and mail wakes the one that it is for.")
    options = MailOptions
    evaluated = False

    def sketch(self, options: Options, language: Language) -> Sketch:
        team = duties.team(options, language, needed=2, most=4)
        task = language.say(
            "Work on the goal. Where another role should do or check a part, send it mail that holds"
            " all it needs."
        )
        first = Step(id="open", role=team[0].key, title=language.say("Open the work"), task=task)
        return Sketch(duties=team, steps=(first,))

    def decide(self, state: RunState, cause: e.Entry) -> Moves:
        yield from super().decide(state, cause)
        for role, needs in _unread(state).items():
            number = state.steps_added.get(Origin.TOPOLOGY, 0) + 1
            # A step that is under way has its brief already, so its role is woken once it ends.
            if number <= state.options.of(MailOptions).max_turns and not state.steps.to_come[role]:
                say = state.language.say
                step = Step(
                    id=state.steps.free_id(f"mail-{number}"),
                    role=role,
                    title=say("Answer mail"),
                    task=say(
                        "Act on your mail as far as it serves the goal, and hand back the whole result as it now stands."
                    ),
                    needs=needs,
                )
                yield e.StepsAdded(steps=(step,), origin=Origin.TOPOLOGY)

    def brief(self, state: RunState, row: StepRow) -> Briefing:
        others = roster(state, (key for key in state.roles if key != row.role))
        wakes = "Markdown. Mail wakes the role that it is for, so send it only when you need something."
        return Briefing([("Roles that you can mail", others or "None.")], wakes)

    def conclude(self, state: RunState) -> Ending:
        ending = super().conclude(state)
        if not _unread(state):
            return ending
        capped = Why.MAIL_UNREAD(turns=state.options.of(MailOptions).max_turns)
        return ending_with(ending.parts, [capped], ending.author)


def _unread(state: RunState) -> dict[str, tuple[str, ...]]:
    """The roles with unread mail, each with the steps that sent it."""
    unread: dict[str, tuple[str, ...]] = {}
    for message in (state.messages[index] for index in state.undelivered):
        if message.kind is MessageKind.MAIL:
            senders = (*unread.get(message.to, ()), message.from_step)
            unread[message.to] = tuple(dict.fromkeys(filter(None, senders)))
    return unread


TOPOLOGY = Mailbox()
