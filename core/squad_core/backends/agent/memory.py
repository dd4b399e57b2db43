"""Keeps a conversation inside the model's context: trimming, and a summary to start again from."""

from squad_core.backends.agent.conversation import Conversation, Trimmed
from squad_core.backends.tools.scope import Scope
from squad_core.llm import tokens
from squad_core.llm.messages import Assistant
from squad_core.model.text import excerpt, first_line

ASSUMED_CONTEXT = 64_000


def trim(conversation: Conversation, room: int) -> bool:
    """Cuts from three quarters full to half full: seldom and deep, so that prompt caches keep hitting."""
    messages = conversation.messages
    size = tokens.of_messages(messages)
    if size <= room * 3 // 4:
        return False
    latest = max((at for at, each in enumerate(messages) if isinstance(each, Assistant)), default=0)
    before = 0
    for at, message in enumerate(messages[:latest]):
        if size > room // 2 and conversation.trimmable(message):
            size, before = size - tokens.of_messages([message]), at + 1
    if before:
        conversation.record(Trimmed(before=before))
    return before > 0


def summary(conversation: Conversation, scope: Scope, calls: int = 20) -> str:
    """Made from the records, since a model whose context is full cannot be asked for one."""
    recent = conversation.history[-calls:]
    lines = [
        "You began this task in an earlier conversation, now archived. Go on; do not redo finished work.",
        f"Files that you wrote: {excerpt(repr(scope.written()), 1000)}",
        f"Your last {len(recent)} of {len(conversation.history)} tool calls:",
        *(f"- {call.name} {first_line(call.arguments, 120)} -> {first_line(text)}" for call, text in recent),
    ]
    if conversation.said:
        lines.append(f"Your latest words: {excerpt(conversation.said, 50 * calls)}")
    return "\n".join(lines)
