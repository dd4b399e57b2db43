"""The `agent-native` backend: think, act, observe, with each move stored before the next."""

from collections.abc import Sequence

from squad_core import extras
from squad_core.backends.contract import Assignment
from squad_core.backends.native import memory
from squad_core.backends.native.conversation import (
    DROPPED,
    Conversation,
    Corrected,
    Fault,
    Observed,
    Reached,
    Replied,
    Stage,
)
from squad_core.backends.native.scope import Scope
from squad_core.backends.native.tools import Last, ServerUnusable, Tool, Use, perform
from squad_core.backends.native.toolset import TOOLS, remote_tools, shell_tools
from squad_core.llm.client import Listener, Model
from squad_core.llm.errors import ContextOverflow, CutOff, ModelError, NoAccess, Unavailable
from squad_core.model.errors import NoModel
from squad_core.model.log import LogKind
from squad_core.model.outcomes import Done, Failed, Outcome, Request, Suspended
from squad_core.model.text import excerpt

_CORRECTIONS = 2
_REPEATS = 3
_PAGE_CHARS = 16_000
_LOGGED_CHARS = 4000


async def run(assignment: Assignment, tools: Sequence[Tool] = TOOLS) -> Outcome:
    try:
        own = [*tools, *shell_tools(assignment.role)]
        if assignment.direct:
            from squad_core.backends.workflow.launching import run_workflow_tool

            own.append(run_workflow_tool(assignment))
        async with remote_tools(assignment) as remote:
            return await _Agent(assignment, [*own, *remote]).work()
    except (ModelError, NoModel, ServerUnusable, extras.MissingExtra) as error:
        setup = isinstance(error, NoAccess) or not isinstance(error, ModelError)
        return Failed(
            reason=str(error), transient=isinstance(error, Unavailable), resumable=True, setup=setup
        )


class _Agent:
    def __init__(self, assignment: Assignment, tools: Sequence[Tool]) -> None:
        choice = assignment.settings.choose(assignment.role.model or assignment.options.model)
        self.assignment = assignment
        self.log = assignment.log.write
        self.model = Model(choice, Listener(self.log, assignment.spend, assignment.queued))
        self.context = choice.provider.context_tokens or memory.ASSUMED_CONTEXT
        self.tools = {each.schema.name: each for each in tools}
        self.scope = Scope(assignment)
        self.conversation = Conversation(assignment.checkpoint)

    async def work(self) -> Outcome:
        conversation = self.conversation
        if not conversation.messages:
            conversation.record(memory.opening(self.assignment))
        while True:
            if conversation.pending:
                if request := await self.act():
                    return Suspended(request=request)
            elif conversation.answer is not None:
                problem = self.assignment.vet()
                remedy = "Mend the file, then give your whole final answer again."
                if not (problem and self.correct(Fault.CONTROL_FILE, f"{problem} {remedy}")):
                    return Done(output=conversation.answer)
            elif conversation.repeats >= _REPEATS:
                return Failed(
                    reason=f"The agent was stuck in a loop: it repeated {conversation.history[-1][0].name}"
                    f" with the same result {_REPEATS} times. Make the task clearer, or try another model."
                )
            elif self.assignment.calls_left() <= 0:
                self.log(LogKind.STATUS, "Its quota of model calls is used up.")
                return Done(cut_short=memory.summary(conversation, self.scope).strip())
            else:
                await self.think()

    async def think(self) -> None:
        conversation, schemas = self.conversation, [each.schema for each in self.tools.values()]
        room = self.context - memory.tokens(schemas)
        if memory.trim(conversation, room):
            self.log(LogKind.STATUS, "Old tool results were trimmed to save context.")
        # Some servers silently drop the start of a prompt that is too long.
        known = self.model.choice.provider.context_tokens
        if known and not conversation.fresh and memory.tokens(conversation.messages) > room:
            self.start_over("The context is full.")
        try:
            reply = await self.model.ask(conversation.messages, schemas)
            # A small model copies what stands in for its dropped reply.
            if not reply.calls and reply.text.strip() == DROPPED:
                raise CutOff("The model gave no answer within the length limit. Try another model.")
            conversation.record(Replied(reply=reply))
        except ContextOverflow:
            if conversation.fresh:
                raise
            self.start_over("The context overflowed.")
        except CutOff:
            advice = "Be briefer, or write long text to a file in several smaller calls."
            if not self.correct(Fault.LENGTH, f"Your reply hit the length limit and was dropped. {advice}"):
                raise

    async def act(self) -> Request | None:
        conversation, call = self.conversation, self.conversation.pending[0]
        if conversation.stage is Stage.NEW:
            self.log(LogKind.TOOL_CALL, excerpt(call.arguments, _LOGGED_CHARS), call.name)
        use = Use(
            self.assignment,
            self.scope,
            page_chars=min(_PAGE_CHARS, max(200, self.context // 4)),
            reply=self.assignment.reply if conversation.stage is Stage.ASKED else None,
            asked=conversation.asked,
            cut_off=conversation.cut_off,
            begin=lambda: conversation.record(Reached(stage=Stage.BEGUN), sync=True),
        )
        result = await perform(self.tools, call, use)
        if not isinstance(result, str | Last):
            conversation.record(Reached(stage=Stage.ASKED, request=result), sync=True)
            return result
        text = result.text if isinstance(result, Last) else result
        conversation.record(Observed(text=text, last=isinstance(result, Last)))
        self.log(LogKind.TOOL_RESULT, excerpt(text, _LOGGED_CHARS), call.name)
        if not conversation.pending and conversation.repeats > 1:
            self.log(LogKind.STATUS, "Warning: the same call gave the same result again.")
        return None

    def correct(self, fault: Fault, text: str) -> bool:
        """Tells the agent what to put right, unless it has had its chances."""
        if self.conversation.faults.count(fault) >= _CORRECTIONS:
            return False
        self.conversation.record(Corrected(fault=fault, text=text))
        self.log(LogKind.STATUS, text)
        return True

    def start_over(self, why: str) -> None:
        summary = memory.summary(self.conversation, self.scope)
        self.conversation.record(memory.opening(self.assignment, summary))
        self.log(LogKind.STATUS, f"{why} The conversation is archived; a new one starts from a summary.")
