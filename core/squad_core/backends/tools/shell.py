"""The shell tool."""

import asyncio
import os
import tempfile
from pathlib import Path

from pydantic import Field, NonNegativeFloat

from squad_core.backends.contract import Assignment
from squad_core.backends.tools.command_output import CommandOutput
from squad_core.backends.tools.definition import (
    CallContext,
    ErrorResult,
    Result,
    TextResult,
    check_permission,
    tool,
)
from squad_core.files.disk import require_room
from squad_core.model.contract import Contract
from squad_core.model.errors import InvalidInput
from squad_core.model.log import Activity, Verb
from squad_core.model.outcomes import CommandRequest
from squad_core.model.roles import Shell, ToolProfile
from squad_core.processes import sandbox
from squad_core.processes.child import CannotStart
from squad_core.processes.threads import finish_even_if_cancelled
from squad_core.processes.timeouts import TimeLimit
from squad_core.storage.deliveries import GIVEN, SHELL_OUTPUT

_SHELL = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"


class RunCommand(Contract):
    """Run a shell command, with no input and no network. It starts where relative paths start. $STEP is
    your step's folder, $MATERIALS the materials' text, $ORIGINALS their files. Only files in $STEP and the
    project outlast it: no process, variable or cd does."""

    command: str = Field(min_length=1, max_length=30_000)
    timeout_s: NonNegativeFloat = 0


async def _run(given: RunCommand, use: CallContext) -> Result:
    if "\0" in given.command:
        raise InvalidInput("A command cannot hold a NUL character. Leave it out.")
    assignment, confined = use.assignment, not await sandbox.problem()
    start = assignment.project_copy or assignment.folder
    wanted = CommandRequest(
        about="command",
        command=given.command,
        folder=os.path.relpath(start, assignment.run_path),
        role=assignment.role.key,
        sandboxed=confined,
    )
    if held := check_permission(
        wanted, use, allowed=confined and assignment.role.bash_permission is Shell.ALLOW
    ):
        return held
    with tempfile.TemporaryFile(dir=assignment.checkpoint.process_lock().parent) as scratch:
        output = CommandOutput(use, scratch)
        try:
            code, ending = await _execute(given, assignment, output, confined)
            if code:
                require_room(assignment.path)
            kept = await finish_even_if_cancelled(output.keep) if use.for_model and output.is_cut else ""
        except CannotStart as error:
            return ErrorResult(f"Error: {error}")
        except asyncio.CancelledError:
            use.interrupted(output.text())
            raise
    text = "\n".join(filter(None, [output.text(), kept, f"[{ending}]"]))
    activity = _running(given).but(exit_code=code, more=not output.is_all_logged)
    return (TextResult if code == 0 else ErrorResult)(text).with_activity(activity)


async def _execute(
    given: RunCommand, assignment: Assignment, output: CommandOutput, confined: bool
) -> tuple[int | None, str]:
    """The exit code, if it ended in time, and the words for how it ended."""
    most = assignment.settings.sandbox.timeout_s
    limit = min(given.timeout_s or most, most)
    variables = {
        "AGENT_SQUAD_STEP": assignment.step.id,
        "STEP": str(assignment.folder.resolve()),
        "MATERIALS": str(assignment.materials.resolve()),
        "ORIGINALS": str(assignment.originals.resolve()),
    }
    if assignment.project:
        # The sandbox shows the copy at the project's own path.
        variables["AGENT_SQUAD_PROJECT"] = (
            assignment.project.path if confined else str(assignment.project_copy)
        )
    try:
        async with TimeLimit(limit):
            code = await sandbox.run(
                [_SHELL, "-c", given.command],
                _sandbox_spec(assignment),
                lock=assignment.checkpoint.process_lock(),
                output=output,
                confined=confined,
                variables=variables,
            )
    except TimeoutError:
        capped = ", the most that the operator allows" if given.timeout_s > most else ""
        return None, f"Stopped at the time limit of {limit:g} s{capped}."
    return code, f"Exit code {code}."


def _running(given: RunCommand) -> Activity:
    return Activity(verb=Verb.RUN, subject=given.command)


def _sandbox_spec(assignment: Assignment) -> sandbox.SandboxSpec:
    # Only what exists can be mounted read-only.
    for name in ("inputs", "inbox", SHELL_OUTPUT):
        (assignment.folder / name).mkdir(exist_ok=True)
    return sandbox.SandboxSpec(
        folder=assignment.folder,
        project=assignment.project,
        copy=assignment.project_copy,
        project_writable=assignment.role.tool_profile is ToolProfile.WRITE,
        readable=(
            assignment.materials,
            assignment.originals,
            *(assignment.folder / name for name in sorted(GIVEN)),
        ),
        data=Path(assignment.run_path).parents[1],
        settings=assignment.settings,
    )


TOOL = tool("shell", RunCommand, _run, _running)
