"""What a tool is, and how a model's call reaches one."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from pydantic import JsonValue

from squad_core.backends.contract import Assignment
from squad_core.backends.native.scope import Scope
from squad_core.llm.messages import Schema, ToolCall
from squad_core.model.contract import C, Contract, parse, read_json
from squad_core.model.errors import InvalidInput, NotFound, SquadError, suggest
from squad_core.model.gates import Decision
from squad_core.model.outcomes import Request


class ServerUnusable(SquadError):
    """A server of tools that cannot be started or reached."""


@dataclass(frozen=True, slots=True)
class Use:
    """The circumstances of one call."""

    assignment: Assignment
    scope: Scope
    page_chars: int
    reply: Decision | None
    """The decision on the request that this very call suspended with."""
    asked: Request | None
    """That request."""
    cut_off: bool
    """This call had reached `begin` when the engine died, so it may have partly run."""
    begin: Callable[[], None]
    """To be called just before an action that must not silently happen twice. It uses up `reply`."""


@dataclass(frozen=True, slots=True)
class Last:
    """A result after which the attempt ends, with this text as its output if it has no other."""

    text: str


class Mishap(str):
    """The result of a call that did not do its job. A model reads it as any other; a workflow fails on it."""


Result = str | Last | Request
"""A request suspends the step. The same call is then made again, with the `reply`."""


@dataclass(frozen=True, slots=True)
class Tool:
    schema: Schema
    run: Callable[[JsonValue, Use], Awaitable[Result]]
    arguments: type[Contract] | None = None


def tool(name: str, arguments: type[C], run: Callable[[C, Use], Awaitable[Result]]) -> Tool:
    """A tool that takes a contract, whose docstring is what the model reads."""
    shape = arguments.model_json_schema()
    description = " ".join(shape.pop("description").split())
    for each in (shape, *shape["properties"].values()):
        each.pop("title", None)
    return Tool(
        Schema(name=name, description=description, shape=shape),
        lambda given, use: run(parse(arguments, given, f"The arguments of {name}"), use),
        arguments,
    )


async def perform(tools: Mapping[str, Tool], call: ToolCall, use: Use) -> Result:
    """A bad call becomes an error for the model to read."""
    if call.name not in tools:
        return f"Error: there is no tool {call.name!r}. {suggest(call.name, tools)}"
    try:
        given = read_json(call.arguments.strip() or "{}", "The text of the arguments")
        return await tools[call.name].run({} if given is None else given, use)
    except (InvalidInput, NotFound) as error:
        return f"Error: {error}"
    except OSError as error:
        return f"Error: {error.strerror or error}. Check the path with list_files."
