"""The `agent-native` backend: think, act, observe, with each move stored before the next."""

from collections.abc import Sequence

from squad_core import extras
from squad_core.backends.agent import memory
from squad_core.backends.agent.conversation import (
    DROPPED,
    Conversation,
    Corrected,
    Fault,
    Observed,
    Opened,
    Reached,
    Replied,
    Stage,
    Told,
)
from squad_core.backends.agent.opening import news, opening
from squad_core.backends.contract import Assignment
from squad_core.backends.tools.control import FOR_OTHER_STEPS
from squad_core.backends.tools.definition import CallContext, FinalResult, ServerUnusable, Tool, perform
from squad_core.backends.tools.scope import Scope
from squad_core.backends.tools.toolset import TOOLS, remote_tools, shell_tools
from squad_core.llm import tokens
from squad_core.llm.client import Model
from squad_core.llm.errors import (
    CallAsText,
    ContextOverflow,
    CutOff,
    EmptyReply,
    ModelError,
    NoAccess,
    Outage,
    ToolsRefused,
)
from squad_core.llm.messages import Assistant, Schema
from squad_core.model.errors import NoModel
from squad_core.model.gates import Actor, Choice
from squad_core.model.log import LogKind
from squad_core.model.outcomes import Done, Failed, Outcome, Suspended
from squad_core.model.text import excerpt
from squad_core.secrets.redaction import Redactor

_CORRECTIONS = 2
_REPEATS = 3
_FRUITLESS_STARTS = 5
_PAGE_CHARS = 16_000
_LOGGED_CHARS = 4000
_REPLY_TOKENS = 8000
"""The room that is kept for a reply, or an eighth of a small context."""
_NOT_RUN = (
    "That was a tool call written as text, so nothing ran. Call the tool properly, or answer without it."
)


async def run(assignment: Assignment, tools: Sequence[Tool] = TOOLS) -> Outcome:
    try:
        own = [*tools, *shell_tools(assignment.role)]
        if assignment.direct:
            from squad_core.backends.agent.run_workflow import run_workflow_tool

            own.append(run_workflow_tool(assignment))
        async with remote_tools(assignment) as remote:
            return await _Agent(assignment, [*own, *remote]).work()
    except (ModelError, NoModel, ServerUnusable, extras.MissingExtra) as error:
        setup = isinstance(error, NoAccess | Outage | ToolsRefused) or not isinstance(error, ModelError)
        return Failed.of(error).but(resumable=True, setup=setup)


class _Agent:
    def __init__(self, assignment: Assignment, tools: Sequence[Tool]) -> None:
        self.assignment = assignment
        self.log = assignment.log.write
        named = assignment.role.model or assignment.options.model
        self.model = Model(assignment.settings.with_fallbacks(named), assignment.caller)
        self.context = memory.ASSUMED_CONTEXT
        self.context_is_known = False
        self.refused_size: int | None = None
        """The estimated size of the last request that the server found too long."""
        self.fruitless_starts = 0
        """How many conversations in a row overflowed by their first tool result."""
        self.tools = {each.schema.name: each for each in tools}
        self.scope = Scope(assignment)
        self.conversation = Conversation(assignment.checkpoint)

    async def work(self) -> Outcome:
        conversation = self.conversation
        await self.measure_context()
        if not conversation.messages:
            conversation.record(self.opening())
        while True:
            if conversation.pending:
                if outcome := await self.act():
                    return outcome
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
                return Done(cut_short=memory.summary(conversation, self.scope))
            else:
                await self.think()

    async def measure_context(self) -> None:
        """In estimated tokens: what the model is said to take, less what the server has shown of that."""
        known = (await self.model.facts()).context_tokens
        self.context_is_known = bool(known or self.refused_size)
        self.context = int((known or memory.ASSUMED_CONTEXT) / self.model.correction)
        if self.refused_size and self.refused_size <= self.context:
            self.context = self.refused_size * 3 // 4

    def offered(self) -> list[Schema]:
        """A tool that is not offered still works, since a stored conversation may have a call of it."""
        useless = FOR_OTHER_STEPS if self.assignment.brief_parts.alone else ()
        tools = [each for each in self.tools.values() if each not in useless]
        if tokens.of_tools(each.schema for each in tools) > self.context // 5:
            tools = [each for each in tools if not each.optional]
        return [each.schema for each in tools] if self.conversation.with_tools else []

    def room(self) -> int:
        """For the messages."""
        return self.context - tokens.of_tools(self.offered()) - min(_REPLY_TOKENS, self.context // 8)

    def opening(self, summary: str = "", with_tools: bool = True) -> Opened:
        """Half the room is left for the work, unless there is nothing more to read."""
        share = 3 if self.assignment.brief_parts.self_contained else 2
        return opening(self.assignment, self.room() * share // 4, summary, with_tools)

    async def think(self) -> None:
        conversation = self.conversation
        await self.measure_context()
        if text := news(self.assignment, conversation.told, self.room() // 8):
            conversation.record(Told(text=text))
        if memory.trim(conversation, self.room()):
            self.log(LogKind.STATUS, "Old tool results were trimmed to save context.")
        # Some servers silently drop the start of a prompt that is too long.
        if self.context_is_known and tokens.of_messages(conversation.messages) > self.room():
            self.start_over("The context is full.")
        schemas = self.offered()
        try:
            reply = await self.model.ask(conversation.messages, schemas)
            # A small model copies what stands in for its dropped reply.
            if not reply.calls and reply.text.strip() == DROPPED:
                raise CutOff("The model gave no answer within the length limit. Try another model.")
            conversation.record(Replied(reply=reply))
        except ContextOverflow:
            self.refused_size = tokens.of_messages(conversation.messages) + tokens.of_tools(schemas)
            await self.measure_context()
            self.fruitless_starts = self.fruitless_starts + 1 if len(conversation.messages) <= 4 else 0
            if self.fruitless_starts > _FRUITLESS_STARTS or not self.start_over("The context overflowed."):
                raise
        except CutOff:
            advice = "Be briefer, or write long text to a file in several smaller calls."
            if not self.correct(Fault.LENGTH, f"Your reply hit the length limit and was dropped. {advice}"):
                raise
        except (CallAsText, EmptyReply, ToolsRefused) as error:
            self.recover(error)

    def recover(self, error: CallAsText | EmptyReply | ToolsRefused) -> None:
        """From a reply that is no answer: a correction, and then the task without tools if it needs none."""
        conversation, role = self.conversation, self.assignment.role
        if isinstance(error, EmptyReply) and self.scope.has_output():
            conversation.record(Replied(reply=Assistant.of("")))
            return
        brief, faults = self.assignment.brief_parts, conversation.faults.count(Fault.NO_ANSWER)
        can_do_without = (
            conversation.with_tools and brief.self_contained and not (role.mcp_servers or shell_tools(role))
        )
        if not (isinstance(error, ToolsRefused) or (can_do_without and faults)):
            advice = _NOT_RUN if isinstance(error, CallAsText) else "Your reply was empty."
            # A small model answers whatever it read last.
            if self.correct(Fault.NO_ANSWER, f"{advice}\n\n{excerpt(brief.task or brief.goal, 1000)}"):
                return
        if can_do_without:
            conversation.record(self.opening(with_tools=False))
            self.log(LogKind.STATUS, f"{error} The task needs no tools, so the model is asked without them.")
        elif isinstance(error, CallAsText):
            raise ToolsRefused(
                f"{self.model.choice.model} cannot call tools here: it writes its calls as text. Choose a model"
                " that can, or turn on the server's parser of tool calls."
            )
        else:
            raise error

    async def act(self) -> Suspended | Failed | None:
        conversation, call = self.conversation, self.conversation.pending[0]
        if conversation.stage is Stage.NEW:
            self.log_excerpt(LogKind.TOOL_CALL, call.arguments, call.name)
        use = CallContext(
            self.assignment,
            self.scope,
            page_chars=min(_PAGE_CHARS, max(200, self.context // 4)),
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
        kept = bool(use.reply and (note or use.reply.choice == Choice.REJECT))
        conversation.record(Observed(text=text, last=isinstance(result, FinalResult), kept=kept))
        self.log_excerpt(LogKind.TOOL_RESULT, text, call.name)
        if not conversation.pending and conversation.repeats > 1:
            self.log(LogKind.STATUS, "Warning: the same call gave the same result again.")
        return None

    def log_excerpt(self, kind: LogKind, text: str, tool: str) -> None:
        """Redacted first, since a secret that is cut in two no longer looks like one."""
        self.log(kind, excerpt(Redactor(self.assignment.settings.secrets).text(text), _LOGGED_CHARS), tool)

    def correct(self, fault: Fault, text: str) -> bool:
        """Tells the agent what to put right, unless it has had its chances."""
        if self.conversation.faults.count(fault) >= _CORRECTIONS:
            return False
        self.conversation.record(Corrected(fault=fault, text=text))
        self.log(LogKind.STATUS, text)
        return True

    def start_over(self, why: str) -> bool:
        """False if a new conversation would be no shorter."""
        conversation = self.conversation
        calls = max(3, min(20, self.room() // 400))
        summary = memory.summary(conversation, self.scope, calls) if conversation.history else ""
        opened = self.opening(summary, conversation.with_tools)
        before = "".join(each.text for each in conversation.messages)
        if conversation.fresh and len(opened.system + opened.task) >= len(before):
            return False
        conversation.record(opened)
        self.log(LogKind.STATUS, f"{why} The conversation is archived; a new one starts from a summary.")
        return True
