"""group_chat: roles speak in turn, by rotation or as a moderator picks."""

import json
import re
from types import MappingProxyType

from pydantic import PositiveInt

from squad_core.model import entries as e
from squad_core.model.boards import ChatKind, ChatLine
from squad_core.model.contract import Contract, LooseEnum
from squad_core.model.endings import Ending, Part
from squad_core.model.errors import InvalidInput
from squad_core.model.json_text import json_in, match_name
from squad_core.model.options import Options
from squad_core.model.plans import Duty, Plan, Sketch
from squad_core.model.reasons import Why
from squad_core.model.rows import StepRow
from squad_core.model.state import RunState
from squad_core.model.steps import Origin, Purpose, Step
from squad_core.model.text import Language, excerpt
from squad_core.topologies import duties, graph
from squad_core.topologies.graph import Briefing, Moves, Topology, plan_of
from squad_core.topologies.step_order import all_at_once

MODERATOR = "moderator"
_RECENT_TURNS = 8
_TURN_CHARS = 2000
_CLOSE = re.compile(r"(?<![`\"'“‘「])\[close\]\s*\Z", re.IGNORECASE)
_SPEAK = (
    "Reply with your next message only: a few sentences that answer the others and add something new. When the"
    " discussion has reached its goal, end your message with the marker [close], which closes the chat for all."
)
_MODERATE = 'Reply with exactly one JSON object: `{"next": "a speaker\'s key"}`, or `{"close": true}` once the goal is met.'


class ChatPolicy(LooseEnum):
    ROTATE = "rotate"
    MODERATOR = "moderator"


class ChatOptions(Contract):
    group_chat_policy: ChatPolicy | None = None
    moderator: str = ""
    max_turns: PositiveInt = 8


class GroupChat(Topology):
    summary = "Roles discuss the goal in turns. The transcript is the result."
    options = ChatOptions
    offices = MappingProxyType({MODERATOR: "moderator"})
    listens = True
    evaluated = False
    builds = False

    def sketch(self, options: Options, language: Language) -> Sketch:
        say, team = language.say, duties.team(options, language, needed=2, most=4)
        task = say("Speak for what your role knows best.")
        steps = tuple(
            Step(id=f"seat-{n}", role=duty.key, title=say("Seat {n}", n=n), task=task)
            for n, duty in enumerate(team, 1)
        )
        moderator = Duty(
            key=MODERATOR,
            description=say("Picks who speaks next, and closes the chat."),
            instructions="",
            keywords=("moderate", "chair", "lead", "主持", "协调"),
            role=options.of(ChatOptions).moderator,
            office=True,
        )
        return Sketch(duties=(moderator, *team) if _moderated(options) else team, steps=steps)

    def check(self, plan: Plan, options: Options) -> None:
        super().check(plan, options)
        for seat in plan.steps:
            if seat.loop or seat.branches or seat.handoff:
                raise InvalidInput(
                    f"Step {seat.id!r} is a seat in a chat and never runs itself, so it cannot loop, branch or"
                    " hand off. Remove that field."
                )
        if _moderated(options):
            self.check_offices(plan)

    def decide(self, state: RunState, cause: e.Entry) -> Moves:
        if isinstance(cause, e.PlanAdopted):
            seats = plan_of(state).steps
            yield e.StepsAdded(steps=tuple(all_at_once([seat.but(needs=None) for seat in seats])))
            why = Why.SEAT().said_in(state.language)
            for seat in seats:
                yield e.StepSkipped(step=seat.id, reason=why)
            yield from _next(state, ())
        elif isinstance(cause, e.StepAccepted):
            row = state.steps[cause.step]
            if row.purpose is Purpose.SPEAK and len(row.acceptances) == 1:
                line = ChatLine(kind=ChatKind.MESSAGE, speaker=row.role, step=row.id)
                unheard = _unheard(state)
                yield e.Said(line=line, before=unheard)
                if not unheard and _CLOSE.search(state.chat[-1].text[-200:]):
                    yield e.Said(line=ChatLine(kind=ChatKind.CLOSE, speaker=row.role, step=row.id))
                else:
                    yield from _next(state, (row.id,))
            elif row.purpose is Purpose.MODERATE:
                yield from _follow_pick(state, row)

    def vet(self, state: RunState, row: StepRow) -> None:
        if row.purpose is Purpose.MODERATE:
            _pick(state, row)
        elif row.purpose is Purpose.SPEAK and not row.latest.output.strip():
            raise InvalidInput("The message is empty.")

    def corrections(self, row: StepRow) -> int:
        return 1 if row.purpose is Purpose.SPEAK else 0

    def brief(self, state: RunState, row: StepRow) -> Briefing:
        recent = [line for line in state.chat[-2 * _RECENT_TURNS :] if line.kind is ChatKind.MESSAGE]
        talk = "\n\n".join(
            f"{line.speaker}: {excerpt(line.text.strip(), _TURN_CHARS)}" for line in recent[-_RECENT_TURNS:]
        )
        taken = f"{state.chat_turns} of at most {state.options.of(ChatOptions).max_turns} are taken"
        inputs = [
            ("Speakers", graph.roster(state, _seats(state))),
            (f"The latest turns ({taken})", talk or "None yet."),
        ]
        if row.purpose is not Purpose.MODERATE:
            return Briefing(inputs, _SPEAK, sees_needs=False)
        unheard = list(_seats(state))[state.chat_turns :]
        placeholder = json.dumps({"next": unheard[0]} if unheard else {"close": True})
        return Briefing(inputs, _MODERATE, {"output.md": placeholder}, sees_needs=False)

    def parts(self, state: RunState) -> tuple[Part, ...]:
        return (Part(transcript=True),) if state.chat_turns else ()

    def conclude(self, state: RunState) -> Ending:
        closer = next((line.speaker for line in reversed(state.chat) if line.kind is ChatKind.CLOSE), "")
        turns = state.options.of(ChatOptions).max_turns
        cut_short = _moderated(state.options) and not closer
        shortfalls = [Why.CHAT_UNCLOSED(turns=turns)] if cut_short else []
        reason = Why.CHAT_CLOSED(role=closer) if closer else Why.CHAT_WENT_ROUND(turns=turns)
        return graph.ending_with(self.parts(state), shortfalls, reason=reason)


def _moderated(options: Options) -> bool:
    """Naming a moderator is enough, unless the policy is given too."""
    policy = options.of(ChatOptions).group_chat_policy
    return policy is ChatPolicy.MODERATOR or (policy is None and bool(options.of(ChatOptions).moderator))


def _seats(state: RunState) -> dict[str, Step]:
    return {step.role: step for step in plan_of(state).steps}


def _pick(state: RunState, row: StepRow) -> str | None:
    """The next speaker, or None to close."""
    answer = json_in(row.latest.as_answer(), dict)
    if answer.get("close") is True:
        if not state.chat_turns:
            raise InvalidInput("The moderator closed the chat before anyone spoke.")
        return None
    name = answer.get("next")
    if isinstance(name, str) and (role := match_name(name, _seats(state))):
        return role
    problem = f"picked {name!r}, who is not in the chat" if name else 'gave neither "next" nor "close": true'
    raise InvalidInput(f"The moderator {problem}. The speakers are: {', '.join(_seats(state))}.")


def _unheard(state: RunState) -> int:
    """How many lines came from outside while the latest turn was under way."""
    return len(state.chat) - state.chat_heard


def _awaits_answer(state: RunState) -> bool:
    """Whether the last message came from outside, so that the chat may not close before a speaker answers."""
    last = next((line for line in reversed(state.chat) if line.kind is ChatKind.MESSAGE), None)
    return last is not None and not last.step


def _next(state: RunState, needs: tuple[str, ...]) -> Moves:
    if state.chat_turns >= state.options.of(ChatOptions).max_turns and not _awaits_answer(state):
        return
    if _moderated(state.options):
        number, say = state.chat_turns + 1, state.language.say
        step = Step(
            id=state.steps.free_id(f"pick-{number}"),
            role=graph.officer(state, MODERATOR),
            title=say("Pick for turn {number}", number=number),
            task="Decide who should speak next, or close the chat.",
            needs=needs,
        )
        yield e.StepsAdded(steps=(step,), purpose=Purpose.MODERATE, origin=Origin.TOPOLOGY)
    else:
        seats = plan_of(state).steps
        yield _turn(state, seats[state.chat_turns % len(seats)], needs)


def _follow_pick(state: RunState, row: StepRow) -> Moves:
    role = _pick(state, row)
    if role is None and _awaits_answer(state):
        said = (line for line in reversed(state.chat) if line.kind is ChatKind.MESSAGE and line.step)
        role = next(said).speaker
    if role is None:
        yield e.Said(line=ChatLine(kind=ChatKind.CLOSE, speaker=row.role, step=row.id))
    else:
        yield e.Said(line=ChatLine(kind=ChatKind.PICK, speaker=row.role, text=role, step=row.id))
        yield _turn(state, _seats(state)[role], (row.id,))


def _turn(state: RunState, seat: Step, needs: tuple[str, ...]) -> e.StepsAdded:
    number = state.chat_turns + 1
    step = Step(
        id=state.steps.free_id(f"turn-{number}"),
        role=seat.role,
        title=state.language.say("Turn {number}", number=number),
        task=seat.task,
        needs=needs,
        timeout_s=seat.timeout_s,
        checks=seat.checks,
    )
    return e.StepsAdded(steps=(step,), purpose=Purpose.SPEAK, origin=Origin.TOPOLOGY)


TOPOLOGY = GroupChat()
