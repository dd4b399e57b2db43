"""Makes the tool calls of an agent's reply, and records and logs their results."""

from collections.abc import Mapping

from squad_core.backends.agent.conversation import Conversation, Observed, Reached, Stage
from squad_core.backends.contract import Assignment
from squad_core.backends.tools.definition import CallContext, FinalResult, Tool, perform
from squad_core.backends.tools.scope import Scope
from squad_core.model.gates import Actor
from squad_core.model.log import LogKind
from squad_core.model.outcomes import Failed, Suspended
from squad_core.model.text import excerpt
from squad_core.secrets.redaction import Redactor

_PAGE_CHARS = 16_000
_LOGGED_CHARS = 4000


class Calls:
    def __init__(
        self, assignment: Assignment, conversation: Conversation, tools: Mapping[str, Tool], scope: Scope
    ) -> None:
        self.assignment, self.conversation, self.tools, self.scope = assignment, conversation, tools, scope
        self.log = assignment.log.write

    async def make(self, context: int) -> Suspended | Failed | None:
        """Makes the next pending call. `context` is the model's, in tokens."""
        conversation, call = self.conversation, self.conversation.pending[0]
        if conversation.stage is Stage.NEW:
            self.log_excerpt(LogKind.TOOL_CALL, call.arguments, call.name)
        use = CallContext(
            self.assignment,
            self.scope,
            page_chars=min(_PAGE_CHARS, max(200, context // 4)),
            reply=self.assignment.reply if conversation.stage is Stage.ASKED else None,
            asked=conversation.asked,
            cut_off=conversation.cut_off,
            begin=lambda: conversation.record(Reached(stage=Stage.BEGUN), sync=True),
        )
        result = await perform(self.tools, call, use)
        if isinstance(result, Failed):
            return result
        if not isinstance(result, str | FinalResult):
            conversation.record(Reached(stage=Stage.ASKED, request=result), sync=True)
            return Suspended(request=result)
        text = result.text if isinstance(result, FinalResult) else result
        note = use.reply.answer if use.reply and use.reply.actor is Actor.HUMAN else ""
        if note and note not in text:
            text += f"\n[The operator allowed this, with the note: {note}]"
        kept = bool(use.reply and (note or use.reply.choice == "reject"))
        conversation.record(Observed(text=text, last=isinstance(result, FinalResult), kept=kept))
        self.log_excerpt(LogKind.TOOL_RESULT, text, call.name)
        if not conversation.pending and conversation.repeats > 1:
            self.log(LogKind.STATUS, "Warning: the same call gave the same result again.")
        return None

    def log_excerpt(self, kind: LogKind, text: str, tool: str) -> None:
        """Redacted first, since a secret that is cut in two no longer looks like one."""
        self.log(kind, excerpt(Redactor(self.assignment.settings.secrets).text(text), _LOGGED_CHARS), tool)
