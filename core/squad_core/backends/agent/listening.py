"""What an agent is told between two calls: messages, why its work came back, and that a limit is near."""

import asyncio
from collections.abc import Coroutine
from typing import TypeVar

from squad_core.backends.agent.conversation import Conversation, HandedBack, Told
from squad_core.backends.agent.opening import news
from squad_core.backends.contract import Assignment, Inbox
from squad_core.backends.tools.scope import Scope
from squad_core.model.log import LogKind
from squad_core.model.text import excerpt

T = TypeVar("T")
_GO_ON = (
    "Your work has come back to you. Your files and your changes are as you left them. Act on this, and then"
    " give your whole final answer again."
)
_OUTPUT_STANDS = " The output.md that you wrote is what is delivered, so change that file."
_WRAP_UP = "Finish what matters most, then give your final answer, and say what is left undone."


class CutOffByOperator(Exception):
    pass


async def unless_cut_off(inbox: Inbox, work: Coroutine[object, object, T]) -> T:
    """Raises CutOffByOperator, once the work has been cancelled, if a message comes that cannot wait."""

    async def watch() -> None:
        while not any(each.now for each in inbox.unread()):
            await inbox.changed()
        limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watching = asyncio.create_task(watch())
            try:
                return await work
            finally:
                watching.cancel()
    except TimeoutError:
        if limit.expired():
            raise CutOffByOperator from None
        raise


def tell_why_it_is_back(conversation: Conversation, assignment: Assignment, room: int) -> None:
    """At the start of an attempt that goes on from an earlier one. `room` is in characters."""
    brief = assignment.brief_parts
    if conversation.awaits_answer:
        conversation.record(HandedBack(text=brief.handed_back or "There is no answer. Use your fallback."))
        return
    apart = {brief.own_last, *(each.text for each in assignment.inbox.unread())}
    new = [each for each in brief.inputs if each not in conversation.told and each not in apart]
    if brief.handed_back and not any(brief.handed_back[:200] in each for each in new):
        new.append(brief.handed_back)
    go_on = _GO_ON + _OUTPUT_STANDS * Scope(assignment).has_output()
    conversation.record(
        HandedBack(text="\n\n".join([*(excerpt(each, room // len(new)) for each in new), go_on]))
    )


def read_messages(conversation: Conversation, assignment: Assignment, room: int) -> None:
    """A message is in the checkpoint before it counts as read, so that a crash neither loses nor repeats it."""
    for message in assignment.inbox.unread():
        in_brief = conversation.fresh and message.text in conversation.messages[1].text
        if not (in_brief or message.number in conversation.heard):
            told = Told(text=message.text, message=message.number, kept=message.from_operator)
            conversation.record(told, sync=True)
            assignment.log.write(LogKind.STATUS, message.logged)
        assignment.inbox.mark_read(message.number)
    if text := news(assignment, conversation.told, room):
        conversation.record(Told(text=text))


def warn_of_limits(conversation: Conversation, assignment: Assignment) -> None:
    """Once for each, when a fifth is left. An extension brings another warning."""
    calls, seconds = assignment.calls_left(), assignment.seconds_left()
    for what, near, text in (
        ("calls", calls <= assignment.options.quota.think // 5, f"You have {calls} model calls left."),
        ("time", seconds <= assignment.step.timeout_s / 5, f"You have about {seconds:.0f} seconds left."),
    ):
        if not near:
            conversation.warned.discard(what)
        elif what not in conversation.warned and not conversation.fresh:
            conversation.record(Told(text=f"{text} {_WRAP_UP}", warns_of=what))
