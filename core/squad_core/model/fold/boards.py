"""Folds the blackboard, mail, handoffs and the transcript."""

from squad_core.model import entries as e
from squad_core.model.boards import (
    OPERATOR,
    BoardField,
    ChatKind,
    FieldValue,
    OperatorWords,
    without_close_marker,
)
from squad_core.model.fold.operator import note_message
from squad_core.model.fold.shared import folds
from squad_core.model.state import RunState


@folds(e.FactNoted)
def _(state: RunState, entry: e.FactNoted) -> None:
    state.facts.append(entry.fact)


@folds(e.FieldSet)
def _(state: RunState, entry: e.FieldSet) -> None:
    old = state.fields.get(entry.key)
    earlier = (*old.earlier, FieldValue(value=old.value, source=old.source, seq=old.seq)) if old else ()
    state.fields[entry.key] = BoardField.model_construct(
        value=entry.value, source=entry.source, seq=state.seq, earlier=earlier, conflict=entry.conflict
    )


@folds(e.GapRaised)
def _(state: RunState, entry: e.GapRaised) -> None:
    state.gaps.append(entry.gap)
    state.gaps_of[entry.gap.step] = (*state.gaps_of.get(entry.gap.step, ()), entry.gap.id)


@folds(e.GapSettled)
def _(state: RunState, entry: e.GapSettled) -> None:
    gap = state.gaps[entry.gap]
    state.gaps[entry.gap] = gap.but(status=entry.status, answer=entry.answer, by_person=entry.by_person)


@folds(e.Assumed)
def _(state: RunState, entry: e.Assumed) -> None:
    state.assumptions.append(entry.assumption)


@folds(e.Posted)
def _(state: RunState, entry: e.Posted) -> None:
    state.undelivered.append(len(state.messages))
    state.messages.append(entry.message)
    note_message(state, entry.message)


@folds(e.HandedOff)
def _(state: RunState, entry: e.HandedOff) -> None:
    state.handoffs[entry.handoff.step] = entry.handoff


@folds(e.Said)
def _(state: RunState, entry: e.Said) -> None:
    line = entry.line
    if line.step and line.kind is ChatKind.MESSAGE:
        row = state.steps[line.step]
        text = without_close_marker((row.result or row.latest).output)
        line = line.but(text=text, name=state.roles[row.role].name)
        state.chat_turns += 1
    elif not line.step and line.speaker == OPERATOR:
        state.words.append(OperatorWords(about="The operator, in the chat", text=line.text))
        line = line.but(name=state.language.say("operator"))
    state.chat.insert(len(state.chat) - entry.before, line)
