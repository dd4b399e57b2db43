"""One line of a step's execution.log."""

from squad_core.model.contract import Contract, LooseEnum


class LogKind(LooseEnum):
    TEXT = "text"
    """A piece of streamed output. It joins the pieces of the same kind before it, as do the next two."""
    REASONING = "reasoning"
    STDERR = "stderr"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    STATUS = "status"

    @property
    def streamed(self) -> bool:
        return self in (LogKind.TEXT, LogKind.REASONING, LogKind.STDERR)


class LogLine(Contract):
    ts: float
    kind: LogKind
    text: str
    name: str = ""
    """The tool, for its call and its result."""
