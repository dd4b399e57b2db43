"""One call that a workflow makes, kept in the checkpoint so that no gate or crash repeats it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from pydantic import JsonValue

from squad_core.backends.contract import Assignment
from squad_core.backends.tools import todo, web_tools
from squad_core.backends.tools.call_log import CallLog
from squad_core.backends.tools.control import FOR_AGENTS
from squad_core.backends.tools.data_tools import MAKE_CHART, QUERY_DATA
from squad_core.backends.tools.definition import CallContext, ErrorResult, FinalResult, Tool
from squad_core.backends.tools.scope import Scope
from squad_core.backends.tools.toolset import TOOLS, remote_tools, shell_tools
from squad_core.model.contract import Contract
from squad_core.model.errors import InvalidInput, NotFound
from squad_core.model.gates import Decision
from squad_core.model.outcomes import CommandRequest, Failed, HostRequest, Request, Suspended, WebRequest
from squad_core.model.roles import Role
from squad_core.model.text import excerpt


class Returned(Contract):
    text: str = ""
    failed: bool = False


class _CallMark(Contract):
    """How far the call has come."""

    asked: Request | None = None
    replies: int = 0
    begun: bool = False
    returned: Returned | None = None


def built_in(role: Role) -> dict[str, Tool]:
    """The tools that a workflow can call. It lacks ask_human, having its own ways to ask a person."""
    return {
        each.schema.name: each
        for each in (*TOOLS, QUERY_DATA, MAKE_CHART, *shell_tools(role), *web_tools.of_role(role))
        if each not in (*FOR_AGENTS, todo.TOOL)
    }


@asynccontextmanager
async def tools_of(assignment: Assignment) -> AsyncIterator[dict[str, Tool]]:
    async with remote_tools(assignment) as remote:
        yield built_in(assignment.role) | {each.schema.name: each for each in remote}


class Call:
    """One call of a workflow, whose progress is checkpointed so that it is made at most once."""

    def __init__(self, assignment: Assignment, marks: Sequence[bytes] = ()) -> None:
        self._assignment = assignment
        self._mark = _CallMark.model_validate_json(marks[-1]) if marks else _CallMark()

    @property
    def returned(self) -> Returned | None:
        return self._mark.returned

    @property
    def reply(self) -> Decision | None:
        """The operator's decision, if it answers what this very call asked."""
        answered = self._mark.asked and self._assignment.replies > self._mark.replies
        return self._assignment.reply if answered else None

    def suspend(self, request: Request) -> Suspended:
        self._record(_CallMark(asked=request, replies=self._assignment.replies))
        return Suspended(request=request)

    def finish(self, returned: Returned) -> Returned:
        self._record(_CallMark(returned=returned))
        return returned

    async def use(
        self, tool: Tool, arguments: JsonValue, shown: str, page_chars: int
    ) -> Returned | Suspended:
        assignment, name = self._assignment, tool.schema.name
        asked = (
            self._mark.asked
            if isinstance(self._mark.asked, CommandRequest | HostRequest | WebRequest)
            else None
        )
        log = CallLog(assignment, name, name, tool.activity(arguments))
        if not asked:
            log.called(shown)
        use = CallContext(
            assignment,
            Scope(assignment),
            page_chars=page_chars,
            reply=self.reply,
            asked=asked,
            cut_off=self._mark.begun or (isinstance(asked, CommandRequest) and asked.cut_off),
            begin=lambda: self._record(_CallMark(begun=True)),
            for_model=False,
        )
        try:
            result = await tool.run(arguments, use)
        except (InvalidInput, NotFound) as error:
            result = ErrorResult(error)
        except OSError as error:
            result = ErrorResult(f"{error.strerror or error}: {excerpt(shown, 200)}")
        assert not isinstance(result, Failed), "only give_up fails a step, and it is not offered here"
        if not isinstance(result, str | FinalResult):
            return self.suspend(result)
        text = result.text if isinstance(result, FinalResult) else result
        returned = self.finish(Returned(text=text, failed=isinstance(result, ErrorResult)))
        log.returned(text)
        return returned

    def _record(self, mark: _CallMark) -> None:
        self._assignment.checkpoint.append(mark.model_dump_json().encode(), sync=True)
        self._mark = mark
