"""Checks and repair, on a step's output and on the run's deliverable."""

from squad_core.engine.rules import ending
from squad_core.model import entries as e
from squad_core.model.asking import ask
from squad_core.model.boards import transcript
from squad_core.model.endings import CheckRound, Part
from squad_core.model.entries import Again
from squad_core.model.gates import ChecksContext, Decision
from squad_core.model.rows import StepRow
from squad_core.model.state import DELIVERABLE, RunState
from squad_core.model.steps import Purpose, Step
from squad_core.model.text import excerpt
from squad_core.topologies.graph import Moves

_SHOWN_CHARS = 8000


def hold(state: RunState, row: StepRow) -> Moves:
    rounds = state.rounds.get(row.id)
    if row.spec.checks and not (rounds and rounds[-1].attempt == row.attempt):
        yield _check_step(state, row.id)


def check_deliverable(state: RunState, cause: e.RunConcluded) -> Moves:
    yield _check_step(state, DELIVERABLE)


def passed_attempt(state: RunState, row: StepRow) -> int:
    """The latest attempt, unless a person passed an earlier, better one."""
    by_hand = state.manual_passes.get(row.id)
    return row.attempt if by_hand is None else state.rounds[row.id][by_hand].attempt


def checked(state: RunState, check: StepRow) -> Moves:
    """A deliverable's check says nothing if more work came in while it ran."""
    if check.purpose is not Purpose.CHECK or not (check.subject or state.conclusion):
        return
    subject = check.subject
    if subject:
        latest = CheckRound(results=check.latest.checks, attempt=state.steps[subject].attempt)
    else:
        latest = CheckRound(results=check.latest.checks, ending=state.conclusion)
    yield e.Checked(subject=subject, round=latest)
    if not latest.failed:
        yield _go_on(state, subject, latest)
    elif _author(subject, latest) and len(_tried(state, subject)) <= state.options.repair_budget:
        yield _repair(state, subject, "")
    else:
        yield _ask(state, subject)


def decided(state: RunState, context: ChecksContext, decision: Decision) -> Moves:
    subject = context.subject
    if decision.choice == "approve":
        yield e.PassedByHand(subject=subject, round=context.round)
        yield _go_on(state, subject, state.rounds[subject][context.round])
    elif decision.choice == "repair":
        yield _repair(state, subject, decision.answer)
    else:
        reason = f"its checks failed. {' '.join(result.output for result in context.failed)}"
        if subject:
            yield e.StepFailed(step=subject, reason=reason)
        else:
            yield ending.fail(state, f"The deliverable was refused: {reason} {ending.RETRY}")


def _check_step(state: RunState, subject: str) -> e.StepsAdded:
    count = len(state.rounds.get(subject, ())) + 1
    step = Step.model_construct(
        id=state.steps.free_id(f"check {len(state.steps)}"), title=f"Check {count}", needs=()
    )
    return e.StepsAdded(steps=(step,), purpose=Purpose.CHECK, subject=subject)


def _go_on(state: RunState, subject: str, passed: CheckRound) -> e.Entry:
    if passed.ending is None:
        return e.StepReturned(step=subject)
    by_hand = " A person passed work whose checks had failed." if state.manual_passes else ""
    return ending.end(state, passed.ending.but(reason=passed.ending.reason + by_hand))


def _author(subject: str, latest: CheckRound) -> str:
    return latest.ending.author if latest.ending else subject


def _tried(state: RunState, subject: str) -> range:
    """The subject's rounds since it last began anew. An earlier iteration's repairs do not count."""
    rounds = state.rounds[subject]
    if not subject:
        return range(len(rounds))
    return range(
        len(rounds) - 1 - sum(r.why is Again.REPAIR for r in state.steps[subject].this_round), len(rounds)
    )


def _repair(state: RunState, subject: str, note: str) -> e.StepRearmed:
    latest = state.rounds[subject][-1]
    why = Again.REPAIR if subject else Again.REVISION
    notes = [_diagnosis(latest), note and f"The operator adds: {note}"]
    return e.StepRearmed(step=_author(subject, latest), why=why, note="\n".join(filter(None, notes)))


def _diagnosis(failed_round: CheckRound) -> str:
    return "\n".join(f"Check failed: {result.name}. {result.output}" for result in failed_round.failed)


def _ask(state: RunState, subject: str) -> e.GateOpened:
    rounds, tried = state.rounds[subject], _tried(state, subject)
    best = min(reversed(tried), key=lambda index: len(rounds[index].failed))
    context = ChecksContext(
        about="checks",
        subject=subject,
        round=best,
        failed=rounds[best].failed,
        deliverable=excerpt(_text(state, subject, rounds[best]), _SHOWN_CHARS),
        repairs=tuple(_diagnosis(rounds[index]) for index in tried[:-1]),
    )
    what = (
        f"“{state.steps[subject].spec.label}”" if subject else state.language.say("The deliverable", "交付物")
    )
    question = state.language.say(
        f"{what} still fails its checks. Accept it, repair it once more, or fail it?",
        f"{what}仍未通过检查。接受、再修一次，还是判为失败？",
    )
    author = _author(subject, rounds[-1])
    return ask(state, author or None, question, context, () if author else ("approve", "fail"))


def _text(state: RunState, subject: str, checked_round: CheckRound) -> str:
    def output(step: str, attempt: int) -> str:
        delivery = state.steps[step].delivery(attempt)
        return delivery.output if delivery else ""

    def text(part: Part) -> str:
        return (
            output(part.step, part.attempt)
            if part.step
            else transcript(state.chat)
            if part.transcript
            else part.text
        )

    proposed = checked_round.ending
    return "\n\n".join(map(text, proposed.parts)) if proposed else output(subject, checked_round.attempt)
