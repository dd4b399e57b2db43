import asyncio

from squad_core.backends.agent.calls import Calls
from squad_core.backends.agent.conversation import Conversation, Replied
from squad_core.backends.tools import shell
from squad_core.backends.tools.scope import Scope
from squad_core.llm.messages import Assistant, ToolCall
from squad_core.model.outcomes import Done
from squad_core.storage.step_log import LogTail
from tests.runs import until


async def test_cancelled_calls_can_be_given_results_with_what_was_printed(bench, confined):
    async def interrupt(assignment):
        conversation, tail = Conversation(assignment.checkpoint), LogTail(assignment.folder)
        call = ToolCall(id="1", name="shell", arguments='{"command": "echo begun; sleep 600"}')
        conversation.record(Replied(reply=Assistant(parts=(call, call.but(id="2")))))
        calls = Calls(assignment, conversation, {"shell": shell.TOOL}, Scope(assignment))
        making = asyncio.create_task(calls.make(64_000))
        await until(lambda: any(each.kind == "tool_output" for each in tail.read()))
        making.cancel()
        await asyncio.wait([making])
        calls.abandon("Cut off.")
        return Done(output="|".join(each.text for each in Conversation(assignment.checkpoint).messages[1:]))

    done = await bench.run(interrupt, {"bash_permission": "allow"})
    assert done.output == "begun\n[Cut off. It may have partly run.]|[Cut off. It did not run.]"
